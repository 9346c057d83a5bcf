"""The features of version-1 models, written plainly and slowly. Saved models depend on them: never change this file."""

import functools
import math
import unicodedata
import zlib
from collections import Counter

import numpy as np
import regex
import wordfreq

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
LETTER = rf"[\p{{L}}\p{{N}}\p{{M}}--[{UNSPACED}]]"
WORD = regex.compile(rf"@?{LETTER}+(?:'{LETTER}+)*|[\p{{Katakana}}ー]+|[\p{{L}}\p{{N}}]\p{{M}}*", regex.V1)
SENTENCE_END = regex.compile(r"[.!?]+[\"')\]]*(?: |$)|[.!?](?=[\p{Lu}\p{Lo}]\p{L})|[。।؟۔።။។]+")
INVISIBLE = regex.compile(r"[\p{Cc}\p{Cs}\u00ad\u200b\u2060\ufeff--\s]", regex.V1)


def normal(text):
    text = unicodedata.normalize("NFKC", INVISIBLE.sub("", text)).translate(str.maketrans("‘’“”–—", "''\"\"--"))
    return regex.sub(r"(@[A-Z]+)\d+", r"\1", " ".join(text.split()))


def words(text):
    """This and what follows take normal text."""
    return WORD.findall(text.lower())


def sentences(text):
    return [sentence for sentence in SENTENCE_END.split(text) if WORD.search(sentence)]


@functools.cache
def zipf_by_word():
    bands = wordfreq.get_frequency_list("en", "small")
    return {word: 9 - band / 100 for band, listed in enumerate(bands) for word in listed}


def zipfs(listed):
    return [zipf_by_word().get(word.removesuffix("'s"), 0.0) for word in listed if word[0].isalpha()]


def mean(values):
    return sum(values) / max(len(values), 1)


def measures(text):
    used, parts = words(text), sentences(text)
    n, different = max(len(used), 1), set(used)
    known = [zipf for zipf in zipfs(different) if zipf > 0]
    commas = sum(map(text.count, ",、،"))
    return {
        "characters": math.log1p(len(text)),
        "words": math.log1p(n),
        "different words": math.log1p(len(different)),
        "sentences": math.log1p(len(parts)),
        "commas": math.log1p(commas),
        "long words": math.log1p(sum(len(word) >= 7 for word in used)),
        "different long words": math.log1p(sum(len(word) >= 7 for word in different)),
        "different very long words": math.log1p(sum(len(word) >= 10 for word in different)),
        "quotation marks": math.log1p(sum(map(text.count, '"「」«»„'))),
        "questions and exclamations": math.log1p(sum(map(text.count, "?!؟"))),
        "colons, dashes and brackets": math.log1p(sum(map(text.count, ":;-("))),
        "apostrophes": math.log1p(text.count("'")),
        "placeholders": math.log1p(text.count("@")),
        "word length": mean([len(word) for word in used]),
        "spread of word length": np.std([len(word) for word in used] or [0]),
        "sentence length": math.log(n / max(len(parts), 1)),
        "spread of sentence length": np.std([math.log1p(len(part)) for part in parts] or [0]),
        "variety of words": len(different) / n**0.5,
        "commas per word": commas / n,
        "sentences without a capital": mean([part.lstrip()[0].islower() for part in parts]),
        "unknown words": math.sqrt(mean([zipf == 0 for zipf in zipfs(used)])),
        "different known words": math.log1p(len(known)),
        "different uncommon words": math.log1p(sum(zipf < 5 for zipf in known)),
        "different rare words": math.log1p(sum(zipf < 4.2 for zipf in known)),
        "commonness of words": mean(known),
    }


def hash_of(first, *others):
    for symbol in others:
        mixed = first * 0x9E3779B1 % 2**32
        first = ((mixed ^ mixed >> 15) + symbol) % 2**32
    return first


def word_ngrams(text):
    hashes = [zlib.crc32(word.encode()) for word in words(text)]
    return Counter([*hashes, *map(hash_of, hashes, hashes[1:])])


def character_ngrams(text):
    symbols = [ord(symbol) for symbol in f" {unicodedata.normalize('NFD', text.lower())} "]
    return {hash_of(*symbols[start : start + n]) for n in (3, 4, 5) for start in range(len(symbols) - n + 1)}


def vocabularies(texts, character_min_essays, word_min_essays):
    characters = Counter(ngram for text in texts for ngram in character_ngrams(text))
    pairs = Counter(ngram for text in texts for ngram in word_ngrams(text))
    kept = sorted(ngram for ngram, essays in pairs.items() if essays >= word_min_essays)
    return {
        "characters": sorted(ngram for ngram, essays in characters.items() if essays >= character_min_essays),
        "words": kept,
        "idf": [1 + math.log((1 + len(texts)) / (1 + pairs[ngram])) for ngram in kept],
    }


def vectors(text, vocabulary):
    """The character n-grams as a unit vector and as 0 or 1, and the words' TF-IDF as a unit vector."""
    characters, counts = character_ngrams(text), word_ngrams(text)
    present = np.array([ngram in characters for ngram in vocabulary["characters"]], dtype=float)
    tf = np.array([1 + math.log(counts[ngram]) if ngram in counts else 0 for ngram in vocabulary["words"]])
    tf_idf = tf * vocabulary["idf"]
    return present / (np.linalg.norm(present) or 1), present, tf_idf / (np.linalg.norm(tf_idf) or 1)
