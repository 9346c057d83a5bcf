import pandas as pd
import pytest

from equimark.core.messages import Hint, Message
from equimark.report.charts import chart
from equimark.report.page import Finding, Page, Section, Table

NAME = "<b>$x$ & 山田"


@pytest.mark.charts
def test_users_text_is_shown_literally_everywhere():
    def draw(figure):
        figure.subplots().set_title(NAME)

    blocks = (NAME, chart(draw, NAME), Table(pd.DataFrame({NAME: [NAME]}), NAME))
    html = Page(NAME, NAME, (Finding(NAME, NAME),), (Section(NAME, blocks),)).html()
    assert "<b>" not in html
    assert html.count("&lt;b&gt;$x$ &amp; 山田</") == 11


def test_our_commands_are_set_as_code():
    advice = Message("Run ", Hint("ratings", job="plan"), ", not `<i>`.")
    html = Page("", "", (Finding("", advice),), ()).html()
    assert "Run <code>equimark plan --ratings</code>, not `&lt;i&gt;`." in html
