"""`diff --html`, in a real browser."""

import os
import shutil
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By

from migrate import api
from migrate.review.alignment import align
from migrate.review.reasons import UNSPECIFIC, explain_rows
from tests.review.projects import FROZEN, PROGRAM, WITH_KAFKA, sources, tflift
from tests.trees import write_tree

MARKUP = "</span></pre><script>document.title = 'ran'</script><img src=x> &amp;"
ODD_NAME = '<i class="x">.py'
FILLER = "".join(f"setting_{number} = {number}\n" for number in range(20))
FILES = {
    "frozen.py": FROZEN.replace("\n\n", f"\n\n{FILLER}", 1) + f"# {'long ' * 80}\n",
    "streamed.py": WITH_KAFKA,
    ODD_NAME: PROGRAM.replace("2])\n", f"2])  # {MARKUP}\n", 1),
    "latin.py": ("# coding: latin-1\n" + PROGRAM + "# caf\u00e9\n").replace("\n", "\r\n").encode("latin-1"),
    "broken.py": f"x = 1\n{MARKUP}\n",
}
SIDES = """
const side = (row, at) => row.children[at].matches('.absent') ? [] : [row.children[at].textContent];
const rows = [...arguments[0].querySelectorAll('.part:not(.heads) .row')];
return [1, 3].map(at => rows.flatMap(row => side(row, at)));
"""
TEXTS_BESIDE = """
const top = arguments[0].getBoundingClientRect().top;
const isLevel = cell => Math.abs(cell.getBoundingClientRect().top - top) < 10;
return [...document.querySelectorAll('.text')].filter(isLevel).map(cell => cell.textContent);
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = write_tree(tmp_path_factory.mktemp("page") / "project", FILES)
    before = sources(root)
    tflift("diff", str(root), "--html", str(root.parent / "page.html"), expect=1)
    assert sources(root) == before
    return root


@pytest.fixture(scope="module")
def chromium():
    binary, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (binary and driver):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium and chromedriver on PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    for flag in [*flags.split(), "disable-component-update", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture
def page(chromium, project):
    chromium.set_window_size(1500, 900)
    chromium.get((project.parent / "page.html").as_uri())
    return chromium


def section(page, name):
    files = page.find_elements(By.CSS_SELECTOR, ".file")
    return next(file for file in files if file.find_element(By.TAG_NAME, "summary").text.startswith(name))


def test_the_two_sides_are_the_file_before_and_after(page, project):
    changes = [change for change in api.plan(project).changes if change.before]
    assert len(changes) == 4
    for change in changes:
        expected = [content.decode("latin-1").splitlines() for content in (change.before, change.after)]
        assert page.execute_script(SIDES, section(page, change.path)) == expected


def test_source_stays_text_and_nothing_is_loaded(page):
    assert page.title == "tflift diff: project"
    assert not page.find_elements(By.CSS_SELECTOR, "script, img, i, link, [src], a:not([href^='#'])")
    assert MARKUP in section(page, ODD_NAME).text and MARKUP in section(page, "broken.py").text
    assert page.execute_script("return performance.getEntriesByType('resource')") == []


def test_findings_and_reasons_are_level_with_their_lines(page):
    def beside(name, selector, start):
        notes = section(page, name).find_elements(By.CSS_SELECTOR, selector)
        return page.execute_script(TEXTS_BESIDE, next(note for note in notes if note.text.startswith(start)))

    assert "exponential_decay" in beside("frozen.py", ".finding", "W204")[0]
    assert "KafkaDataset" in beside("streamed.py", ".finding", "T101")[0]
    assert beside("broken.py", ".finding", "E002")[0] == MARKUP
    old, new = beside("latin.py", ".note", "Placeholders")
    assert "tf.placeholder" in old and "tf.TensorSpec" in new


def test_links_lead_to_findings_and_folds_open(page):
    page.find_element(By.PARTIAL_LINK_TEXT, "streamed.py:4").click()
    target = page.find_element(By.CSS_SELECTOR, ":target")
    is_on_top = "const box = arguments[0].getBoundingClientRect();"
    is_on_top += "return arguments[0].contains(document.elementFromPoint(box.x + 9, box.y + 9))"
    assert target.text.startswith("T101") and page.execute_script(is_on_top, target)
    file = section(page, "frozen.py")
    assert "setting_10 " not in file.text
    file.find_element(By.CSS_SELECTOR, ".fold summary").send_keys(" ")
    assert "setting_10 " in file.text


@pytest.mark.parametrize("width", [500, 1500])
def test_long_lines_wrap_within_the_window(page, width):
    page.set_window_size(width, 900)
    assert page.execute_script("return document.documentElement.scrollWidth <= window.innerWidth")


@pytest.mark.parametrize(("name", "cause"), [("train.py", "source file"), ("no/page.html", "cannot write")])
def test_a_bad_place_for_the_page_is_refused(root, name, cause):
    write_tree(root, {"train.py": PROGRAM})
    assert cause in tflift("diff", ".", "--html", name, expect=2).stderr
    assert sources(root) == {"train.py": PROGRAM.encode()}


@pytest.mark.parametrize(
    ("old", "new", "topics"),
    [
        ("y = tf.log(x)", "y = tf.math.log(x)", ["tf.log"]),
        ("with tf.Session() as sess:\n    show(1)", "show(1)", ["Sessions", "Indentation"]),
        ("print 'a'", "print('a')", ["Python 2"]),
        ("f(alpha, beta)", "f(\n    alpha, beta)", ["Line breaks"]),
        ("x = tf2_support.clip(y)", "x = tf2_support.clip(y)", []),
        ("self.loss = tf.reduce_mean(self.y)", "return tf.reduce_mean(y)", ["Tensors"]),
        ("x = tf.clip_thing(y)", "x = tf2_support.clip(y)", ["clip"]),
    ],
)
def test_the_reason_fits_the_change(old, new, topics):
    reasons = explain_rows(align(old, new), {}).values()
    assert [reason.topic for found in reasons for reason in found] == topics


def test_nearly_every_change_of_the_quickstart_has_a_reason_of_its_own():
    plan = api.plan(Path(__file__).parents[2] / "samples/quickstart")
    rows = align(*plan.texts_of(next(change for change in plan.changes if change.before)))
    notes = explain_rows(rows, {})
    has_note = False
    for index, row in enumerate(rows):
        has_note = row.is_changed and (has_note or index in notes)
        is_last = row.is_changed and not any(later.is_changed for later in rows[index + 1 : index + 2])
        assert has_note or not is_last
    assert sum(UNSPECIFIC in found for found in notes.values()) <= len(notes) / 10
