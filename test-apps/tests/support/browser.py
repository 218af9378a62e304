"""Opens a page in headless Chromium, with no network, and runs a script in it."""

import html
import json
import re
from pathlib import Path

from support.needs import require_program
from support.process import run

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-first-run",
    "--no-proxy-server",
]
WATCH = """<script>
const troubles = [];
addEventListener('error', event => troubles.push(event.message || 'a resource failed'), true);
addEventListener('securitypolicyviolation', event => troubles.push(event.blockedURI));
</script>"""
ASK = """<script>
const all = selector => [...document.querySelectorAll(selector)];
const texts = selector => all(selector).map(found => found.textContent);
let answer = null;
try { answer = (() => { SCRIPT })(); } catch (error) { troubles.push(String(error)); }
document.body.appendChild(document.createElement('output')).textContent = JSON.stringify([answer, troubles]);
</script>"""


def evaluate(page, script):
    """Returns what `script`, a function's body, returns once the page is drawn. It may use all() and texts()."""
    content = Path(page).read_text().replace("<body>", "<body>" + WATCH, 1)
    before, end, after = content.rpartition("</body>")
    probe = Path("probe.html").resolve()
    probe.write_text(before + ASK.replace("SCRIPT", script) + end + after)
    # Chromium's sandbox does not start as root or in a container, and the page is our own.
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--window-size=1280,900"]
    command = [require_program("chromium"), *options, *OFFLINE, f"--user-data-dir={Path('browser').resolve()}"]
    dom = run([*command, "--dump-dom", probe.as_uri()], env={"HOME": Path.cwd()}, timeout=300).stdout
    answer, troubles = json.loads(html.unescape(re.findall(r"<output>(.*?)</output>", dom, re.DOTALL)[-1]))
    assert not troubles
    return answer
