"""Each simulated writer's own words. Essays from stock phrases alone would look like copies of one another."""

import re
from collections.abc import Sequence

import numpy as np

# A phrase of `simulate.essays`, and then others that are about as plain or as polished.
_ALIKE = """
I think|I feel|I reckon|I would say|I guess
I believe|I am sure|it seems to me|I am convinced|I would argue
our school|my school|this school|our head teacher|the school
should get|should start|needs|ought to have|should make|could use
every school|each school|any school|a good school|a modern school
should have|ought to have|needs|should keep|should make room for
a garden|a vegetable patch|an allotment|a school garden|a kitchen garden|a plot of its own
gardens are|a garden is|gardening is|gardens can be|I say gardens are
would be|could be|will be|is|might be
there are|I can give|here are|I see|I shall offer
several reasons|a few reasons|many reasons|good reasons|clear reasons
although|even though|while|though
timetables|school days|our weeks|curricula
already crowded|full enough|very busy|tightly packed|overloaded
deserves|merits|earns|justifies
investments|projects|purchases|undertakings
repay|reward|benefit|serve
generously|richly|handsomely|reliably
modest|humble|simple|little
cultivated ground|tended soil|worked earth|planted land
you can|you get to|we can|we get to|you could
the stuff|the food|what grows|the veg|some of it
grow food|grow fruit|plant salad|grow lunch|raise crops
eat it|cook it|taste it|share it|take it home
who grow|who plant|who raise|who pick|who look after
vegetables|greens|their own food|fresh produce|salad crops
more willing|more likely|keener|happier|readier
to try|to taste|to eat|to enjoy
encourages|fosters|instils|promotes|establishes
healthier habits|better eating|sounder diets|wiser choices
lecture|leaflet|assembly|textbook|campaign
it is fun|it is nice|it feels good|I like|we all want
go outside|get out|play outside|dig|be in the sun
being outside|being outdoors|digging|getting out|time in the sun
for you|for us|for your body|for the brain|for your mood
fresh air|daylight|sunshine|a change of scene
exercise|movement|digging|hard work
concentrate|focus|pay attention|settle down|think clearly
in lessons|in class|afterwards|at their desks|all afternoon
an hour|a spell|half an hour|a short session
physical work|manual labour|steady weeding|outdoor activity
restores|revives|renews|replenishes
the attention|the concentration|the energy|the alertness
a morning|a long day|an afternoon|every period
exhausts|drains|depletes|consumes
you see|you find|we see|there are|you can spot
bugs|worms|bees|snails|birds|frogs
learn about|find out about|study|look at|draw
plants|seeds|flowers|trees|leaves
in science|in biology|in nature|in school
lets|helps|makes|has
test|check|try out|see|explore
they read|they find|is written|is claimed|they meet
germination|pollination|photosynthesis|growth
decay|decomposition|competition|dormancy
observable|visible|tangible|familiar
rather than|instead of|and not merely|as opposed to
diagrams|definitions|paragraphs|labels
you do it|we do it|you can dig|you work|you get to be
with friends|with mates|with your class|with others|in a team
have to|learn to|get to|need to|must
work together|share tools|take turns|get along|make a plan
sharing|dividing|splitting|planning
the work|the jobs|the watering|the chores|the weeding
teaches|trains|encourages|forces
rely on|depend on|trust|listen to|count on
each other|one another|their classmates|their team
seedlings|young shoots|living things|crops
perish|wither|wilt|fail
when neglected|without care|if forgotten|unless tended
responsibility|reliability|diligence|commitment
patience|perseverance|foresight|humility
cooperation|teamwork|collaboration|consideration
it looks|it smells|it will look|the yard looks|it would look
flowers|roses|daisies|tulips|bushes
make the school|make the yard|make the place|help the playground|make our building
a green space|a flower bed|a leafy corner|a small orchard|a pond
wildlife|insects|songbirds|hedgehogs|butterflies
brighten|cheer up|improve|freshen
the neighbourhood|the street|our town|the whole area
a small habitat|a narrow border|a tiny meadow|a single hedgerow
shelters|supports|attracts|nourishes
pollinators|invertebrates|native species|bumblebees
surrounding|neighbouring|adjacent|encroaching
concrete|tarmac|paving|suburb
cannot sustain|cannot feed|has displaced|would exclude
that is|this is|it is
I like|I love|I want|we like|I enjoy
a lot|so much|loads|very much
my friend|my mum|my dad|my sister|my brother|our teacher|my gran
thinks so|says so|likes it|wants one|agrees
this would|that would|it could|this might|it will
lots of|many|most|plenty of|all the
for example|for instance|to give an example|in fact
my class|our club|my family|my old school|our year group
grew|planted|raised|sowed
last year|last summer|in May|one term|two years ago
everyone|everybody|the whole group|each of us
joined in|helped|took part|had a go|loved it
our class|my group|the science club|our neighbours|year six
planted|sowed|harvested|watered
quietest|shyest|youngest|most bored
had something to say|asked questions|wanted a turn|stayed behind to help|got excited
last spring|last autumn|one term|in April|over the summer
measured|weighed|photographed|inspected
weekly|daily|every Friday|regularly
compared|charted|recorded|tabulated
the results|our findings|the figures|their progress
argued about|debated|speculated about|investigated
the causes|the explanations|the differences|the anomalies
the effect|the benefit|the lesson|this influence
outlasts|survives|endures beyond|persists after
the harvest|the season|childhood|the school years
experience|practice|participation|discovery
persuades|convinces|transforms|inspires
instruction|a lecture|explanation|advice
merely|only|simply|at best
some people|some parents|a few adults|some teachers|others
say|think|tell us|shout
are wrong|are silly|do not get it|are not right
costs too much|is too dear|wastes money|is expensive
are cheap|cost little|are almost free|can be saved
critics|sceptics|opponents|some governors
point to|mention|worry about|emphasise
the cost|the expense|the upkeep|the budget
the summer holidays|the long vacation|the lack of space|the risk of vandalism
nevertheless|however|even so|nonetheless
volunteers|local families|retired neighbours|a committee
could manage|might handle|can overcome|would resolve
so get|so make|please get|so we need|let us have
I want|I would like|we need|I vote for
in conclusion|to sum up|all in all|overall|in short
for all these reasons|on these grounds|taking everything together|in the light of this
regarded|treated|valued|understood
a classroom|a laboratory|a necessity|an education
a luxury|an ornament|an indulgence|a distraction
another reason is|a further point is|it also matters|I would add|we should remember
in addition|besides|what is more|on top of that
furthermore|moreover|beyond that|similarly
equally important|just as significant|no less valuable|more fundamentally
"""
_CHOICES = {choices[0].lower(): choices for choices in (line.split("|") for line in _ALIKE.strip().splitlines())}
_PHRASE = re.compile(rf"\b(?:{'|'.join(sorted(_CHOICES, key=len, reverse=True))})\b", re.IGNORECASE)
_MEMORY = (
    "Amira Ben Chloe Dev Elif Femi Greta Hugo Imani Jun Kofi Lena Mateo Nia Omar Priya Rosa Sam Tomas Yuki",
    "once recently also even already proudly finally happily",
    "grew planted watered picked counted found drew sowed bought potted",
    "two three four five six seven eight nine ten twelve",
    "tiny tall green young big wild healthy new ripe muddy",
    "beans peas carrots tomatoes sunflowers radishes leeks onions pumpkins lettuces daisies strawberries",
)
"""A word from each makes a sentence that hardly another essay has."""
_TWO_SENTENCES = re.compile(r"[^.]+(?:\.[^.]+)?\.")


def in_own_words(essays: Sequence[str], seed: int = 0) -> list[str]:
    """Simulated essays with their phrases exchanged at random for others, and a memory after every second sentence."""
    rng = np.random.default_rng([seed, 7])

    def pick(choices: list[str]) -> str:
        return choices[int(rng.integers(len(choices)))]

    def exchanged(found: re.Match[str]) -> str:
        chosen = pick(_CHOICES[found[0].lower()])
        return chosen[0].upper() + chosen[1:] if found[0][0].isupper() else chosen

    def with_memory(found: re.Match[str]) -> str:
        return f"{found[0]} {' '.join(pick(words.split()) for words in _MEMORY)}."

    return [_TWO_SENTENCES.sub(with_memory, _PHRASE.sub(exchanged, essay)) for essay in essays]
