"""Includes run one way, as docs/architecture.md's table has it."""

import re

import pytest
from harness import SOURCE

ROW = re.compile(r"^\| `(\w+)/` \|.*\|([a-z, ]*)\|$", re.MULTILINE)
ALLOWED = {
    folder: {folder, *re.findall(r"\w+", others)}
    for folder, others in ROW.findall((SOURCE / "docs/architecture.md").read_text())
}
PRODUCT = ["base", "codecs", "engine", "call", "store", "channels", "daemon", "cli"]
STORE_ONLY = {"store/db.h", "store/tx.h", "store/vault.h"}


@pytest.mark.parametrize("folder", PRODUCT)
def test_a_folder_includes_only_what_it_may(folder):
    includes = [
        (path.name, header)
        for path in (SOURCE / folder).glob("*.[ch]")
        for header in re.findall(r'^#include "(.*/.*)"', path.read_text(), re.MULTILINE)
    ]
    assert includes
    assert [each for each in includes if each[1].split("/")[0] not in ALLOWED[folder]] == []
    assert folder == "store" or [each for each in includes if each[1] in STORE_ONLY] == []
