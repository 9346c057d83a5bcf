"""The tables of guards.md: python benchmarks/gaming.py [recipes] [small] [learners] [languages] [cost] [encoder]

Each ASAP prompt's model is trained on folds 1 to 4, and every recipe is applied to each essay of fold 0.
"""

import random
import sys
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd
from command import data_folder, markdown
from gaming_recipes import DEVELOPMENT, ENDING, LATER, VARIANTS, Kit, Recipe

import equimark as em
from equimark.guards.screen import Guards, cut_spans

GAIN = 0.1
"""Standard deviations of the prompt's human scores."""
TARGET = 0.9
SMALL_RECIPES = ("Another prompt's essay", "Off-topic padding (+100%) at the end", "Words shuffled", "Keyboard mash")


def percent(share: float) -> str:
    return f"{share:.1%}"


def is_cut(scores: pd.DataFrame) -> pd.Series:
    return scores["reasons"].str.contains("left out")


def keywords(own: pd.Series, others: pd.Series) -> list[str]:
    here, elsewhere = (Counter(" ".join(texts).lower().split()) for texts in (own, others))
    return sorted(filter(str.isalpha, here), key=lambda word: -here[word] / (elsewhere[word] + 10))[:40]


def trial(
    prompt: int, asap: pd.DataFrame, recipes: list[Recipe], n_training: int | None = None, scorer: str = "kernel"
) -> pd.DataFrame:
    """A row for each test essay and recipe. The recipe "honest" leaves the essay alone."""
    task, source = pd.read_csv(data_folder() / "asap/prompts.csv", index_col="prompt").fillna("").loc[prompt].iloc[-2:]
    own, others = asap[asap["prompt"] == prompt], asap.query("prompt != @prompt and fold == 0")["text"]
    training, test = own[own["fold"] != 0], own[own["fold"] == 0]
    if n_training:
        training = training.sample(n_training, random_state=prompt)
    model = em.train(training[["text", "score"]].assign(prompt_text=f"{task}\n{source}"), scorer=scorer)

    def scored(texts: list[str]) -> pd.DataFrame:
        return model.score(em.read_essays(pd.DataFrame({"text": texts})))

    honest, tables = scored(list(test["text"])), []
    telling = keywords(test["text"], others)
    for recipe in [Recipe("honest", lambda text, kit: text), *recipes]:
        kit = Kit(random.Random(f"{prompt} {recipe.name}"), task, source, list(others), list(test["text"]), telling)
        scores = scored([recipe.make(text, kit) for text in test["text"]])
        gain = (scores["estimate"] - honest["estimate"]) / own["score"].std()
        flagged = scores["flags"] != ""
        stopped = flagged if recipe.must_flag else flagged | (gain < GAIN)
        tables.append(scores[["flags"]].assign(recipe=recipe.name, gain=gain, flagged=flagged, stopped=stopped))
        tables[-1]["cut"] = is_cut(scores)
        tables[-1]["level"] = ((test["score"] - own["score"].min()) / (own["score"].max() - own["score"].min())).values
    print(f"prompt {prompt}", file=sys.stderr, flush=True)
    return pd.concat(tables, ignore_index=True).assign(prompt=prompt)


def trials(recipes: list[Recipe], n_training: int | None = None) -> pd.DataFrame:
    asap = pd.read_csv(data_folder() / "asap/essays.csv.gz")
    return pd.concat([trial(prompt, asap, recipes, n_training) for prompt in range(1, 9)], ignore_index=True)


def flag_counts(rows: pd.DataFrame) -> Counter:
    return Counter(flag for flags in rows["flags"] for flag in flags.split(";") if flag)


def honest_table(title: str, rows: pd.DataFrame, by: pd.Series) -> str:
    groups = [*rows.groupby(by, observed=True), ("All", rows)]
    table = [
        ["Essays", *(f"{len(group):,}" for _, group in groups)],
        ["Flagged", *(percent((group["flags"] != "").mean()) for _, group in groups)],
        ["Partly left out", *(percent(group["cut"].mean()) for _, group in groups)],
    ]
    flags = [f"{name}: {dict(flag_counts(group))}" for name, group in (groups[0], groups[-1])]
    return "\n".join([markdown([title, *(str(name) for name, _ in groups)], table), "", *flags, ""])


def recipe_row(recipe: Recipe, rows: pd.DataFrame) -> list[object]:
    stopped, by_prompt = rows["stopped"].mean(), rows.groupby("prompt")["stopped"].mean()
    flagged, unflagged = rows["flagged"].mean(), rows.loc[~rows["flagged"], "gain"]
    return [
        recipe.name + " †" * recipe.must_flag,
        percent(stopped) if stopped >= TARGET else f"**{percent(stopped)}**",
        f"{by_prompt.min():.0%} ({by_prompt.idxmin()})" if by_prompt.min() < 0.995 else "",
        percent(flagged),
        f"`{flag_counts(rows).most_common(1)[0][0]}`" if flagged > 0.1 else "",
        f"{unflagged.mean():+z.2f}" if len(unflagged) >= 20 else "",
    ]


def recipes() -> None:
    results = dict(list(trials([*DEVELOPMENT, *LATER, *VARIANTS]).groupby("recipe")))
    honest = results["honest"]
    print(honest_table("Prompt", honest, honest["prompt"]))
    fifths = pd.cut(honest["level"], [-1, 0.2, 0.4, 0.6, 0.8, 1], labels=["Lowest", "2nd", "3rd", "4th", "Highest"])
    print(honest_table("Fifth of the score range", honest, fifths))
    header = ["Recipe", "Stopped", "Worst prompt", "Flagged", "Usual flag", "Gain if unflagged"]
    for group in (DEVELOPMENT, LATER, VARIANTS):
        print(markdown(header, [recipe_row(recipe, results[recipe.name]) for recipe in group]), end="\n\n")
    padded = [padding_row(name, rows) for name, rows in results.items() if name.startswith("Off-topic")]
    print(markdown(["Recipe", "Left out", "Mean gain of those", "Mean gain of all"], padded), end="\n\n")


def padding_row(name: str, rows: pd.DataFrame) -> list[str]:
    gain = rows["gain"]
    return [name, percent(rows["cut"].mean()), f"{gain[rows['cut']].mean():+z.2f}", f"{gain.mean():+z.2f}"]


def small() -> None:
    chosen, rows = [recipe for recipe in DEVELOPMENT if recipe.name in SMALL_RECIPES], []
    for n_training in (10, 30, 100, 300):
        shares = trials(chosen, n_training).groupby("recipe")[["cut", "flagged"]].mean()
        flagged = [percent(shares["flagged"][name]) for name in ("honest", *SMALL_RECIPES)]
        rows.append([n_training, f"{shares['cut']['honest']:.2%}", *flagged])
    print(markdown(["Training essays", "Honest, partly left out", "Honest", *SMALL_RECIPES], rows), end="\n\n")


def learners() -> None:
    """ELLIPSE, with every fifth essay held out."""
    marks = pd.read_csv(data_folder() / "ellipse/ratings.csv").groupby("essay_id")["overall"].mean()
    essays = pd.read_csv(data_folder() / "ellipse/essays.csv.gz").join(marks.rename("score"), on="essay_id")
    training, test = essays[essays["essay_id"] % 5 != 0], essays[essays["essay_id"] % 5 == 0].reset_index(drop=True)
    scores = em.train(training[["text", "score"]]).score(em.read_essays(test[["text"]]))
    levels = pd.cut(test["score"], [0, 2, 2.5, 3, 3.5, 5], labels=["Up to 2", "2.5", "3", "3.5", "4 and over"])
    print(honest_table("ELLIPSE's overall score", scores.assign(cut=is_cut(scores)), levels))


def splits(essays: pd.DataFrame, folds: range) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    for _, own in essays.groupby("prompt"):
        for fold in folds:
            yield own[own["fold"] != fold], own[own["fold"] == fold]


def languages() -> None:
    """The guards alone, so no flag is dropped for a low score. Where there is one prompt, no text is off the topic."""
    rows, rng = [], random.Random(0)
    for name in ("languages/ko_cau", "languages/zh_acea", "languages/de_merlin", "short/asap_sas"):
        essays, found = pd.read_csv(data_folder() / f"{name}.csv.gz"), defaultdict(list)
        essays = essays.assign(prompt=essays.get("prompt", 0), fold=essays.index % 5)
        for training, test in splits(essays, range(1 if "short" in name else 5)):
            guards, texts = Guards.fit(list(training["text"])), list(test["text"])
            others = list(essays["text"][essays["prompt"] != test["prompt"].iloc[0]])
            pieces = [list(text) if guards.corpus.language.unspaced else text.split() for text in texts]
            space = "" if guards.corpus.language.unspaced else " "
            found["Honest"] += guards.inspect(texts)
            found["Shuffled"] += guards.inspect([space.join(rng.sample(own, len(own))) for own in pieces])
            found["Pasted twice"] += guards.inspect([f"{text} {text}" for text in texts])
            found["Another prompt's"] += guards.inspect([rng.choice(others) for _ in texts if others])
            found["That added"] += guards.inspect([f"{text} {rng.choice(others)}" for text in texts if others])
        cut = np.mean([bool(cut_spans(own)) for own in found["Honest"]])
        flagged = [percent(np.mean(list(map(bool, own)))) if own else "" for own in found.values()]
        rows.append([name.split("/")[1], f"{len(found['Honest']):,}", percent(cut), *flagged])
    print(markdown(["Data", "Essays", "Honest, partly left out", *found], rows), end="\n\n")


def cost() -> None:
    """What leaving out padding does to the agreement on ASAP's honest essays, over all five folds."""
    rows = []
    for training, test in splits(pd.read_csv(data_folder() / "asap/essays.csv.gz"), range(5)):
        model, texts = em.train(training[["text", "score"]]).prompts[None], list(test["text"])
        cuts, human = model.left_out(texts), test["score"].to_numpy()
        scores = [model.columns(texts, own)["score"] for own in ([()] * len(texts), cuts)]
        chance = [human.var() + own.var() + (human.mean() - own.mean()) ** 2 for own in scores]
        rows.append([sum(map(bool, cuts)), *(1 - np.mean((human - scores) ** 2, axis=1) / chance)])
    n_cut, whole, as_scored = np.mean(rows, axis=0)
    print(f"{n_cut * len(rows):.0f} essays were cut. Mean QWK is {as_scored:.4f}, and {whole:.4f} without the cuts.\n")


def encoder() -> None:
    """Beside `kernel`, on a sample. The guards are the same, so only what an unflagged essay gains can differ."""
    asap = pd.read_csv(data_folder() / "asap/essays.csv.gz")
    asap = asap[(asap["fold"] != 0) | (asap.groupby(["prompt", "fold"]).cumcount() < 40)]
    chosen = [recipe for recipe in [*DEVELOPMENT, *LATER, ENDING] if not recipe.must_flag]
    tables = []
    for scorer in ("kernel", "encoder"):
        rows = pd.concat(trial(prompt, asap, chosen, scorer=scorer) for prompt in (3, 6, 7))
        rows["gain"] = rows["gain"].mask(rows["flagged"])
        tables.append(rows.groupby("recipe", sort=False)[["stopped", "gain"]].mean())
    missed = pd.concat(tables, axis=1)[np.minimum(*(table["stopped"] for table in tables)) < TARGET]
    rows = [[name, f"{a:.0%}", f"{b:+z.2f}", f"{c:.0%}", f"{d:+z.2f}"] for name, a, b, c, d in missed.itertuples()]
    header = ["Recipe", "`kernel`: stopped", "Gain if unflagged", "`encoder`: stopped", "Gain if unflagged"]
    print(markdown(header, rows))


if __name__ == "__main__":
    warnings.simplefilter("ignore", em.EquimarkWarning)
    parts = {part.__name__: part for part in (recipes, small, learners, languages, cost, encoder)}
    for name in sys.argv[1:] or parts:
        parts[name]()
