"""Only what a reader sees is read, and all of that."""

import io
import zipfile

import fpdf
import pandas as pd
import pytest
from files import forms
from PIL import Image, ImageDraw

from equimark.files import read_essays

SEEN, MORE = "Our town is small.", "Moreover it prospers."
BOTH = f"{SEEN}\n{MORE}"
PAGE = "A town needs a library, because not everyone can buy books or has a quiet room at home. " * 6


def outcome(tmp_path, name, data):
    """The text, and the flags that its reading raises."""
    row = read_essays(forms.folder(tmp_path, {name: data})).table.iloc[0]
    return row["text"], [flag for flag in ("problem", "hidden_text", "partly_read") if row[flag]]


def expected(what):
    return {
        "hidden": (SEEN, ["hidden_text"]),
        "seen": (BOTH, []),
        "no text": (SEEN, []),
        "unread": (SEEN, ["partly_read"]),
    }[what]


def package(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as packed:
        for name, data in parts.items():
            packed.writestr(name, data)
    return file.getvalue()


def spaces(*prefixes):
    return " ".join(f'xmlns:{prefix}="urn:opendocument:{prefix}"' for prefix in prefixes)


def run(font="", text=MORE):
    return f"<w:r><w:rPr>{font}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(font="", own=""):
    return f"<w:p><w:pPr>{own}</w:pPr>{run(font)}</w:p>"


def drawing(inner, how="wp:anchor"):
    return f"<w:r><w:drawing><{how}>{inner}</{how.split()[0]}></w:drawing></w:r>"


def box(fill, font):
    text = f"<wps:txbx><w:txbxContent>{paragraph(font)}</w:txbxContent></wps:txbx>"
    return drawing(f"<wps:wsp><wps:spPr>{fill}</wps:spPr>{text}<wps:bodyPr/></wps:wsp>")


def table(own, cell, font):
    return f"<w:tbl><w:tblPr>{own}</w:tblPr><w:tr><w:tc><w:tcPr>{cell}</w:tcPr>{paragraph(font)}</w:tc></w:tr></w:tbl>"


def word(body, first=None, **parts):
    names = spaces("w", "wp", "wps", "a", "r", "o", "w14")
    styles = """
        <w:style w:styleId="Quiet"><w:rPr><w:vanish/></w:rPr></w:style>
        <w:style w:styleId="Child"><w:basedOn w:val="Quiet"/></w:style>
        <w:style w:styleId="Pale"><w:rPr><w:color w:val="FFFFFF"/></w:rPr></w:style>
        <w:style w:styleId="Banner"><w:basedOn w:val="Pale"/><w:pPr><w:shd w:val="clear" w:fill="002060"/></w:pPr></w:style>
        <w:style w:styleId="Grid"><w:tblStylePr><w:tcPr><w:shd w:val="clear" w:fill="000000"/></w:tcPr></w:tblStylePr></w:style>
    """  # noqa: E501
    text = f"<w:document {names}><w:body><w:p>{first or run(text=SEEN)}</w:p>{body}</w:body></w:document>"
    links = "".join(f'<Relationship Target="own.{kind}" Id="{kind}"/>' for kind in parts)
    return package(
        {
            "word/document.xml": text,
            "word/styles.xml": f"<w:styles {names}>{styles}</w:styles>",
            "word/_rels/document.xml.rels": f"<Relationships>{links}</Relationships>",
            **{f"word/own.{kind}": data for kind, data in parts.items()},
        }
    )


WHITE, DARK = '<w:color w:val="FFFFFF"/>', '<w:shd w:val="clear" w:fill="000000"/>'
BEHIND = drawing("<a:blip/>", 'wp:anchor behindDoc="1"')


@pytest.mark.parametrize(
    ("body", "what"),
    [
        (paragraph("<w:vanish/>"), "hidden"),
        (paragraph('<w:rStyle w:val="Child"/>'), "hidden"),
        (paragraph(own='<w:pStyle w:val="Quiet"/>'), "hidden"),
        (paragraph(WHITE), "hidden"),
        (paragraph('<w:color w:val="FAFAFA"/><w:highlight w:val="white"/>'), "hidden"),
        (paragraph(own='<w:pStyle w:val="Pale"/>'), "hidden"),
        (paragraph('<w:color w:val="000000"/>' + DARK), "hidden"),
        (paragraph('<w:sz w:val="2"/>'), "hidden"),
        (paragraph('<w:w w:val="1"/>'), "hidden"),
        (paragraph("<w14:textFill><w14:noFill/></w14:textFill>"), "hidden"),
        (table("", "", WHITE), "hidden"),
        ("<w:p>" + box('<a:solidFill><a:schemeClr val="lt1"/></a:solidFill>', WHITE) + "</w:p>", "hidden"),
        (paragraph('<w:vanish w:val="0"/><w:rStyle w:val="Quiet"/>'), "seen"),
        (paragraph('<w:rStyle w:val="Quiet"/>', '<w:pStyle w:val="Quiet"/>'), "seen"),
        (paragraph(own="<w:rPr><w:vanish/></w:rPr>"), "seen"),
        (paragraph("<w:rPrChange><w:rPr><w:vanish/></w:rPr></w:rPrChange><w:webHidden/>"), "seen"),
        (paragraph(WHITE + '<w:highlight w:val="darkBlue"/>'), "seen"),
        (paragraph(WHITE, DARK), "seen"),
        (paragraph(own=DARK), "seen"),
        (paragraph(own='<w:pStyle w:val="Banner"/>'), "seen"),
        (paragraph('<w:color w:val="BFBFBF"/><w:sz w:val="12"/>'), "seen"),
        (table("", DARK, WHITE), "seen"),
        (table('<w:tblStyle w:val="Grid"/>', "", WHITE), "seen"),
        ("<w:p>" + box('<a:solidFill><a:srgbClr val="002060"/></a:solidFill>', WHITE) + "</w:p>", "seen"),
        (paragraph(WHITE) + f"<w:p>{BEHIND}</w:p>", "seen"),
        (f"<w:sdt><w:sdtPr/><w:sdtContent>{paragraph()}</w:sdtContent></w:sdt>", "seen"),
        (f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr><w:sdtContent>{paragraph()}</w:sdtContent></w:sdt>", "no text"),
        (f"<w:p>{run(WHITE, ' ')}</w:p>", "no text"),
        ("<w:p>" + drawing(f'<wp:extent cx="9" cy="9"/><wp:docPr descr="{MORE}"/><a:blip/>') + "</w:p>", "no text"),
        ("<w:p>" + drawing('<wp:extent cx="5700000" cy="8000000"/><a:blip/>', "wp:inline") + "</w:p>", "unread"),
        ('<w:p><w:r><w:object><o:OLEObject ProgID="Word.Document.12"/></w:object></w:r></w:p>', "unread"),
        ('<w:altChunk r:id="missing"/>', "unread"),
    ],
    ids=lambda value: value[:7],
)  # fmt: skip
def test_word(tmp_path, body, what):
    assert outcome(tmp_path, "a.docx", word(body)) == expected(what)


def test_a_text_box_follows_its_paragraph(tmp_path):
    first = run(text="Our town") + box("", "") + run(text=" is small.")
    assert outcome(tmp_path, "a.docx", word("", first)) == expected("seen")


def test_white_letters_leave_a_gap_and_hidden_ones_none(tmp_path):
    first = run(text="Our") + run(WHITE, "x") + run(text="to") + run("<w:vanish/>", "x") + run(text="wn is small.")
    assert outcome(tmp_path, "a.docx", word("", first)) == expected("hidden")


@pytest.mark.parametrize(
    ("kind", "part", "what"),
    [
        ("html", f"<p>{MORE}</p>", "seen"),
        ("html", f"<p hidden>{MORE}</p>", "hidden"),
        ("docx", word("", run()), "seen"),
        ("rtf", r"{\rtf1 More.}", "unread"),
    ],
    ids=range(4),
)
def test_a_part_embedded_in_word(tmp_path, kind, part, what):
    assert outcome(tmp_path, "a.docx", word(f'<w:altChunk r:id="{kind}"/>', **{kind: part})) == expected(what)


def style(name, family, properties, parent=""):
    names = f'style:name="{name}" style:family="{family}" style:parent-style-name="{parent}"'
    return f"<style:style {names}>{properties}</style:style>"


@pytest.mark.parametrize(
    ("body", "what"),
    [
        (f'<text:p><text:span text:style-name="Gone">{MORE}</text:span></text:p>', "hidden"),
        (f'<text:p text:style-name="Child">{MORE}</text:p>', "hidden"),
        (f'<text:p><text:span text:style-name="Tiny">{MORE}</text:span></text:p>', "hidden"),
        (f'<text:section text:display="none"><text:p>{MORE}</text:p></text:section>', "hidden"),
        (f'<text:p><text:hidden-paragraph text:is-hidden="true"/>{MORE}</text:p>', "hidden"),
        (f'<text:p text:style-name="Banner">{MORE}</text:p>', "seen"),
        (f'<t:table-cell t:style-name="Dark"><text:p text:style-name="Pale">{MORE}</text:p></t:table-cell>', "seen"),
        (f"<text:p><draw:frame><draw:text-box><text:p>{MORE}</text:p></draw:text-box></draw:frame></text:p>", "seen"),
        (f"<text:p><draw:frame><draw:image/><svg:desc>{MORE}</svg:desc></draw:frame></text:p>", "no text"),
        (f"<text:p><text:placeholder>{MORE}</text:placeholder></text:p>", "no text"),
        ('<text:p><draw:frame svg:width="17cm" svg:height="20cm"><draw:image/></draw:frame></text:p>', "unread"),
    ],
    ids=lambda value: value[:7],
)
def test_open_document(tmp_path, body, what):
    names = spaces("office", "text", "style", "fo", "draw", "svg", "t")
    common = style("Pale", "paragraph", '<style:text-properties fo:color="#ffffff"/>')
    own = style("Gone", "text", '<style:text-properties text:display="none"/>')
    own += style("Tiny", "text", '<style:text-properties fo:font-size="2pt"/>')
    own += style("Child", "paragraph", "", "Pale")
    own += style("Banner", "paragraph", '<style:paragraph-properties fo:background-color="#000080"/>', "Pale")
    own += style("Dark", "table-cell", '<style:table-cell-properties fo:background-color="#000000"/>')
    content = f"<office:automatic-styles>{own}</office:automatic-styles><text:p>{SEEN}</text:p>{body}"
    parts = {"content.xml": content, "styles.xml": f"<office:styles>{common}</office:styles>"}
    data = package({name: f"<office:document {names}>{xml}</office:document>" for name, xml in parts.items()})
    assert outcome(tmp_path, "a.odt", data) == expected(what)


@pytest.mark.parametrize(
    ("markup", "what"),
    [
        ('<p style="DISPLAY : none">%s</p>', "hidden"),
        ("<p hidden><b>%s</b></p>", "hidden"),
        ('<p class="a b">%s</p><style>/* x */ h1, p.b {display: none}</style>', "hidden"),
        ('<style>#x > p {visibility: hidden}</style><div id="x"><p>%s</p></div>', "hidden"),
        ('<style>.a {display: none !important}</style><p class="a" style="display: block">%s</p>', "hidden"),
        ('<style>@media screen {[data-x="1"] {opacity: 0}}</style><p data-x="1">%s</p>', "hidden"),
        ('<p style="color: rgb(255, 255, 255)">%s</p>', "hidden"),
        ('<p style="color: transparent">%s</p>', "hidden"),
        ('<p><font color="#FFF">%s</font></p>', "hidden"),
        ('<p style="color: #123; background: #112233">%s</p>', "hidden"),
        ('<p style="font-size: 0">%s</p>', "hidden"),
        ('<p style="font: 1px Arial">%s</p>', "hidden"),
        ('<p style="position: absolute; left: -9999px">%s</p>', "hidden"),
        ('<p style="height: 0; overflow: hidden">%s</p>', "hidden"),
        ('<style>.a {display: none}</style><p class="a" style="display: block">%s</p>', "seen"),
        ('<style>.x .a, .a:hover {display: none} @media print {p {display: none}}</style><p class="a">%s</p>', "seen"),
        ('<div style="visibility: hidden"><p style="visibility: visible">%s</p></div>', "seen"),
        ('<div style="font-size: 0"><p style="font-size: medium">%s</p></div>', "seen"),
        ('<div style="background: navy"><p style="color: white">%s</p></div>', "seen"),
        ('<table bgcolor="000000"><tr><td style="color: #fff">%s</td></tr></table>', "seen"),
        ('<p style="color: white; background: url(a.png)">%s</p>', "seen"),
        ('<style>p:last-child {background: black}</style><p style="color: white">%s</p>', "seen"),
        ('<p style="font: 12pt/1 Arial; background: transparent; color: #000" aria-hidden="true">%s</p>', "seen"),
        ('<img alt="%s"><input placeholder="Type here"><svg><desc>A map</desc></svg>', "no text"),
        ('<iframe src="a.html">%s</iframe>', "unread"),
    ],
    ids=lambda value: value[:7],
)
def test_web_page(tmp_path, markup, what):
    assert outcome(tmp_path, "a.html", f"<p>{SEEN}</p>{markup % MORE}") == expected(what)


@pytest.mark.parametrize(
    ("name", "more", "what"),
    [
        ("a.md", f"![{MORE}](a.png)\n\n<!-- {MORE} -->", "no text"),
        ("a.md", f'<span style="color:white">{MORE}</span>', "hidden"),
        ("a.txt", "".join(chr(0xE0000 + ord(letter)) for letter in MORE), "hidden"),
    ],
    ids=range(3),
)
def test_plain_text(tmp_path, name, more, what):
    assert outcome(tmp_path, name, f"{SEEN}\n\n{more}") == expected(what)


def scan(text=PAGE):
    picture = Image.new("L", (600, 850), 250)
    for line in range(40):
        ImageDraw.Draw(picture).text((20, 20 + 20 * line), text[:100], fill=0)
    return picture


def pdf(*steps):
    """A page with the visible sentence, and then whatever the steps draw."""
    pages = fpdf.FPDF(unit="pt")
    pages.set_font("Helvetica", size=11)
    pages.add_page()
    pages.text(50, 100, SEEN)
    for step in steps:
        step(pages)
    return bytes(pages.output())


def write(text=MORE, x=50, y=130, grey=0, size=11, **state):
    def step(pages):
        with pages.local_context(text_color=grey, font_size=size, **state):
            pages.set_xy(x, y - 10)
            pages.multi_cell(500, 14, text) if len(text) > 100 else pages.cell(text=text)

    return step


def fill(grey):
    def step(pages):
        with pages.local_context(fill_color=grey):
            pages.rect(40, 112, 300, 30, "F")

    return step


def picture(x=0, y=0, width=595, height=842):
    return lambda pages: pages.image(scan(), x, y, width, height)


NEXT = fpdf.FPDF.add_page


@pytest.mark.parametrize(
    ("steps", "what"),
    [
        ([write(grey=255)], "hidden"),
        ([write(grey=250)], "hidden"),
        ([write(grey=255, y=100)], "hidden"),
        ([write(text_mode="INVISIBLE")], "hidden"),
        ([write(text_mode="INVISIBLE", y=100)], "hidden"),
        ([write(fill_opacity=0)], "hidden"),
        ([write(size=1)], "hidden"),
        ([write(x=2000)], "hidden"),
        ([fill(0), write()], "hidden"),
        ([write(), fill(255)], "hidden"),
        ([picture(400, 20, 60, 60), write(text_mode="INVISIBLE")], "hidden"),
        ([fill(0), write(grey=255)], "seen"),
        ([write(grey=180, size=6)], "seen"),
        ([NEXT, picture(), write(text_mode="INVISIBLE")], "seen"),
        ([NEXT, write(), picture()], "seen"),
        ([picture(50, 200, 250, 200), NEXT], "no text"),
        ([NEXT, lambda pages: pages.image(Image.new("RGB", (9, 9), "green"), 50, 50, 400, 300)], "unread"),
    ],
)
def test_pdf(tmp_path, steps, what):
    assert outcome(tmp_path, "a.pdf", pdf(*steps)) == expected(what)


@pytest.mark.parametrize(
    "steps",
    [
        [picture(50, 50, 500, 300)],
        [picture(0, 0, 595, 100), picture(0, 100, 595, 100), write("Page 2", y=700)],
        [picture(), write("Scanned with a free app on a telephone, on Monday the ninth of January, page two", y=780)],
    ],
)
def test_a_scanned_page_among_typed_ones_gets_no_score(tmp_path, steps):
    essays = read_essays(forms.folder(tmp_path, {"a.pdf": pdf(NEXT, *steps)}))
    assert essays.table["problem"][0].startswith("some pages of the PDF hold no text")


def test_a_scan_under_typed_text_is_flagged(tmp_path):
    assert outcome(tmp_path, "a.pdf", pdf(write(), picture(50, 200, 500, 500))) == (BOTH, ["partly_read"])


def test_a_background_picture_is_no_scan(tmp_path):
    def paper(pages):
        pages.image(Image.new("RGB", (9, 9), "ivory"), 0, 0, 595, 842)

    data = pdf(NEXT, paper, write(PAGE * 2), write("Unseen", y=600, text_mode="INVISIBLE"), NEXT, paper, write())
    text, flags = outcome(tmp_path, "a.pdf", data)
    assert (text.split(), flags) == (f"{SEEN} {PAGE * 2} {MORE}".split(), ["hidden_text"])


def test_moodles_worksheet_gives_the_text_that_its_download_does():
    cells = [f"<p>{SEEN}</p><p>{MORE}</p>", f"{SEEN}   {MORE}   ", f"<p>{SEEN}<b hidden>{MORE}</b></p>", "3 < 5"]
    sheet = {"Identifier": [f"Participant {n}" for n in range(4)], "Grade": "", "Maximum grade": "5.00"}
    sheet |= {"Last modified (submission)": "-", "Online text": cells, "Last modified (grade)": "-"}
    essays = read_essays(pd.DataFrame(sheet))
    assert essays.texts == [BOTH, BOTH, SEEN, "3 < 5"]
    assert (essays.table["hidden_text"] != "").tolist() == [False, False, True, False]
