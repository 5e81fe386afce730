# SPDX-License-Identifier: GPL-2.0
"""python3 -m harness.prepare SERIES: builds that kernel's model and prints its folders."""

import sys

from . import images

if missing := images.missing_tools():
    sys.exit(f"guests need {', '.join(missing)}: sudo make test installs them")
series = sys.argv[1]
print(
    images.newest_tree()
    if series == "newest"
    else f"{images.kernel(series)}\n{images.image(series)}"
)
