# SPDX-License-Identifier: GPL-2.0
"""A perf.data with chosen samples in a chosen program, so that no test needs to sample."""

from harness import op, run
from harness.perf_file import Event, as_file

LOADED_AT = 0x400000


def recording(folder, program, samples, event=None):
    """samples are records, or addresses as objdump shows them."""
    event = event or Event()
    bias = LOADED_AT if "DYN" in run("readelf -h", program).stdout else 0
    records = [op(each + bias) if isinstance(each, int) else each for each in samples]
    data = as_file([event], event.exec(program), *(event.sample(each) for each in records))
    (folder / "perf.data").write_bytes(data)
    return folder / "perf.data"
