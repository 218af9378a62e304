"""The HTML report, as a person uses it in Chromium."""

import re
from pathlib import Path

from harness.commands import mpirun, placed, profiled
from harness.paths import ROOT
from harness.policies import read_blocks
from support.browser import evaluate
from support.needs import app, require_mpi
from support.process import memplace, run
from support.reports import AWKWARD_NAME, awkward_program, report

USE = """
const names = () => all('tr.site td.name').map(cell => cell.title);
const sortBy = title => all('#sites th button').find(button => button.textContent === title).click();
const filter = text => {
    all('#sites input')[0].value = text;
    all('#sites input')[0].dispatchEvent(new Event('input'));
};
const seen = {sections: all('section').map(found => found.id), findings: texts('.finding b'), first: names()[0]};
seen.rows = texts('tr.site td.name');
seen.bands = texts('#over-time polygon');
seen.bars = texts('#iterations rect').length;
seen.bin = texts('#sizes tr:nth-child(4) td');
seen.foreign = all('img, iframe, link, [src]').length;
seen.overflows = document.documentElement.scrollWidth > innerWidth;
seen.drawn = all('svg').map(svg => svg.outerHTML).join();

sortBy('Allocated');
seen.mostBytes = names()[0];
sortBy('Allocated');
seen.leastBytes = names()[0];
filter('MAKE_ long');
seen.filtered = names();
filter('onerror');
all('tr.site')[0].click();
seen.rule = texts('.rule')[0];
seen.stack = texts('.detail li');
all('.finding').find(found => found.textContent.includes('Temporaries')).querySelector('a').click();
seen.ofFinding = names();

const frame = name => all('.flame button').find(button => button.title.startsWith(name + '\\n'));
const width = all('#flame select')[0];
width.selectedIndex = 3;
width.dispatchEvent(new Event('change'));
seen.narrow = frame('known::make_table').style.width;
frame('known::make_table').click();
seen.zoomed = [frame('known::make_table').style.width, Boolean(frame('known::make_index'))];
width.selectedIndex = 1;
width.dispatchEvent(new Event('change'));
seen.widest = all('.flame button')[1].textContent;
return seen;
"""


def test_the_page_sorts_filters_zooms_and_gives_rules():
    program = awkward_program()
    run(profiled([program, "lives", "</title><img src=x>"], "profile"))
    memplace("report", "profile", "--format", "html", "-o", "report.html")
    assert not re.search(r"https?://(?!www\.w3\.org/2000/svg)", Path("report.html").read_text())
    seen, found = evaluate("report.html", USE), report()

    assert seen["sections"] == ["findings", "over-time", "iterations", "sizes", "phases", "flame", "sites"]
    assert seen["findings"] == [finding["title"] for finding in found["findings"]] != []
    assert seen["foreign"] == 0 and not seen["overflows"] and "NaN" not in seen["drawn"]
    assert "known::make_table: up to 16.0 MiB" in seen["bands"]
    assert seen["bars"] >= 2 * 48 and seen["bin"][0] == "2 to 4 MiB"
    assert len(set(seen["rows"])) == len(seen["rows"]) > 5
    assert seen["first"] == found["sites"][0]["function"]
    assert seen["mostBytes"] == seen["widest"] == AWKWARD_NAME != seen["leastBytes"]
    assert set(seen["filtered"]) == {"known::make_table", "known::make_index", "known::make_particles"}
    assert AWKWARD_NAME in seen["ofFinding"] and "known::make_table" not in seen["ofFinding"]
    assert seen["stack"][0].startswith(AWKWARD_NAME)
    assert float(seen["narrow"].rstrip("%")) < 40 and seen["zoomed"] == ["100%", False]

    Path("pasted.toml").write_text("version = 1\n" + seen["rule"])
    run(placed([program, "lives"], Path("pasted.toml"), summary="summary.json", strict=True))
    assert read_blocks("summary.json") == [50]


def test_ranks_and_changes_since_a_profile_of_the_first_format():
    require_mpi("mpich")
    run(mpirun("mpich", 2, profiled([app("known_heap"), "threads"], "profile")))
    old = ROOT / "test-apps/tests/data/profile-v1.heap"
    memplace("report", "profile", "--diff", old, "--format", "html", "-o", "report.html")
    bars, changes = evaluate("report.html", "return [texts('#ranks rect'), texts('#diff td.name')];")
    assert [bar.partition(":")[0] for bar in bars] == ["0", "1"]
    assert changes[0] == "(the whole heap)" and "known::threads (new)" in changes
