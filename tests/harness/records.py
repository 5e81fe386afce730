# SPDX-License-Identifier: GPL-2.0
"""Builds IBS registers from named fields. It shares nothing with the decoder that it tests."""

import struct
from dataclasses import dataclass

HERE = 2**64 - 1  # as an address: whichever instruction the NMI interrupts

# name: (register, lowest bit, width). Registers are in the order of a raw sample.
OP_FIELDS = {
    "comp_to_ret": (2, 0, 16), "tag_to_ret": (2, 16, 16), "brn_return": (2, 34, 1),
    "brn_taken": (2, 35, 1), "brn_misp": (2, 36, 1), "brn_ret": (2, 37, 1),
    "rip_invalid": (2, 38, 1), "brn_fuse": (2, 39, 1), "microcode": (2, 40, 1),

    "data_src_lo": (3, 0, 3), "rmt_node": (3, 4, 1), "cache_hit_st": (3, 5, 1),
    "data_src_hi": (3, 6, 2), "strm_st": (3, 8, 1), "rmt_socket": (3, 9, 1),

    "ld_op": (4, 0, 1), "st_op": (4, 1, 1), "l1_tlb_miss": (4, 2, 1), "l2_tlb_miss": (4, 3, 1),
    "l1_tlb_hit_2m": (4, 4, 1), "l1_tlb_hit_1g": (4, 5, 1), "page_size": (4, 4, 2),
    "l2_tlb_hit_2m": (4, 6, 1), "dc_miss": (4, 7, 1), "misaligned": (4, 8, 1),
    "wc_mem": (4, 13, 1), "uc_mem": (4, 14, 1), "locked": (4, 15, 1), "no_mab_alloc": (4, 16, 1),
    "lin_valid": (4, 17, 1), "phys_valid": (4, 18, 1), "l2_tlb_hit_1g": (4, 19, 1),
    "l2_miss": (4, 20, 1), "sw_pf": (4, 21, 1), "mem_width": (4, 22, 4),
    "open_mem_reqs": (4, 26, 6), "miss_lat": (4, 32, 16), "tlb_refill_lat": (4, 48, 16),

    "data": (2, 0, 64), "data2": (3, 0, 64), "data3": (4, 0, 64), "lin": (5, 0, 64),
    "phys": (6, 0, 64), "br_target": (7, 0, 64), "data4": (8, 0, 64),
}

FETCH_FIELDS = {
    "fetch_lat": (0, 32, 16), "fetch_comp": (0, 50, 1), "ic_miss": (0, 51, 1),
    "phys_valid": (0, 52, 1), "page_size": (0, 53, 2), "l1_tlb_miss": (0, 55, 1),
    "l2_tlb_miss": (0, 56, 1), "l2_miss": (0, 58, 1), "oc_miss": (0, 60, 1),
    "l3_miss": (0, 61, 1), "itlb_refill_lat": (3, 0, 16),

    "ctl": (0, 0, 64), "phys": (2, 0, 64), "extd": (3, 0, 64),
}


def _past_l2(data_src, **fields):
    return {"dc_miss": 1, "l2_miss": 1, "data_src": data_src, "cache_hit_st": 1, **fields}


# Where an access was served, as Zen 4 and later encode it. Earlier CPUs agree except that they
# have no l3, pmem or cxl, and that their far_cache is data_src=4.
SOURCES = {
    "l1": {},
    "l2": {"dc_miss": 1},
    "mab": _past_l2(0, no_mab_alloc=1),
    "l3": _past_l2(1),
    "near_cache": _past_l2(2),
    "dram": _past_l2(3),
    "far_dram": _past_l2(3, rmt_node=1),
    "far_cache": _past_l2(5, rmt_node=1),
    "pmem": _past_l2(6),
    "io": _past_l2(7),
    "cxl": _past_l2(8),
    "uncached": {"uc_mem": 1},
    "unknown": _past_l2(0),
}

TLB_OUTCOMES = {"l1": {}, "l2": {"l1_tlb_miss": 1}, "miss": {"l1_tlb_miss": 1, "l2_tlb_miss": 1}}


class Address(int):
    """An address as objdump shows it. The injecting program adds its own load bias."""

    def __add__(self, offset):
        return Address(int(self) + offset)

    def __sub__(self, other):
        return int(self) - other if isinstance(other, Address) else self + -other


@dataclass(frozen=True)
class Record:
    unit: int  # 0 op, 1 fetch
    registers: tuple
    relative: int  # a bit for each register that holds an Address

    def __mul__(self, count):
        return [self] * count

    __rmul__ = __mul__


def _record(unit, layout, address, fields):
    registers = [0, int(address)] + [0] * 7
    relative = isinstance(address, Address) << 1
    for name, value in fields.items():
        register, shift, width = layout[name]
        if not 0 <= value < 1 << width:
            raise ValueError(f"{name}={value} does not fit in {width} bits")
        registers[register] |= int(value) << shift
        relative |= isinstance(value, Address) << register
    return Record(unit, tuple(registers), relative)


def op(rip=HERE, *, data_src=0, **fields):
    """An op sample with exactly these OP_FIELDS set."""
    source = {"data_src_lo": data_src & 7, "data_src_hi": data_src >> 3}
    return _record(0, OP_FIELDS, rip, {**source, **fields})


def _access(rip, mem, tlb, hitm, fields):
    valid = {"lin_valid": 1, "phys_valid": 1}
    modified = {"cache_hit_st": 0} if hitm else {}
    return op(rip, **{**valid, **SOURCES[mem], **TLB_OUTCOMES[tlb], **modified, **fields})


def load(rip=HERE, mem="l1", *, tlb="l1", hitm=False, **fields):
    """A load with valid addresses, served by one of SOURCES. Fields override what that implies."""
    return _access(rip, mem, tlb, hitm, {"ld_op": 1, **fields})


def store(rip=HERE, mem="l1", *, tlb="l1", **fields):
    return _access(rip, mem, tlb, False, {"st_op": 1, **fields})


def branch(rip=HERE, **fields):
    return op(rip, **{"brn_ret": 1, **fields})


def fetch(lin=HERE, **fields):
    """A fetch sample: completed and with a valid physical address, unless FETCH_FIELDS say no."""
    completed = {} if "ctl" in fields else {"fetch_comp": 1, "phys_valid": 1}
    return _record(1, FETCH_FIELDS, lin, {**completed, **fields})


def flatten(records):
    if isinstance(records, Record):
        return [records]
    return [record for part in records for record in flatten(part)]


def pack(records, relative=True):
    """Nested lists of records as bytes: for inject.h or, if not relative, for the model."""
    return b"".join(
        struct.pack("<BH5x9Q", each.unit, each.relative if relative else 0, *each.registers)
        for each in flatten(records)
    )
