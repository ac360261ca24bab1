"""What ruff's pyflakes rules find in migrated sources, and did not find before."""

import json
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

from ruff.__main__ import find_ruff_bin

from tests.trees import write_tree

Sources = Mapping[str, str]
_COMMAND = ["check", "--isolated", "--no-cache", "--exit-zero", "--select=F", "--output-format=json"]


def findings(sources: Sources) -> Counter[str]:
    """Without positions, which a migration changes."""
    if not sources:
        return Counter()
    with tempfile.TemporaryDirectory() as scratch:
        root = write_tree(Path(scratch).resolve(), sources)
        files = [root / path for path in sources]
        found = json.loads(subprocess.check_output([find_ruff_bin(), *_COMMAND, *files]))
    texts = (f"{Path(f['filename']).relative_to(root)}: {f['code']} {f['message']}" for f in found)
    return Counter(re.sub(r" from line .*|(?<=F405) `\w+`", "", text) for text in texts)


def new_findings(before: Sources, after: Sources, as_python3: Callable[[Sources], Sources]) -> list[str]:
    """ruff cannot read Python 2, so such input is judged as `as_python3` ports it."""
    changed = {path: text for path, text in after.items() if text != before.get(path)}
    if not (found := findings(changed)):
        return []
    old = {path: before[path] for path in changed if path in before}
    known = findings(old)
    if found - known and any("syntax" in finding.lower() for finding in known):
        known = findings(old | {path: text for path, text in as_python3(before).items() if path in old})
    # Under a star import each use of a name is a finding, and a use may now stand in two steps.
    return sorted(each for each in (found - known).elements() if not (" F405 " in each and each in known))
