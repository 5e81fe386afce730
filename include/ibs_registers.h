/* SPDX-License-Identifier: GPL-2.0 */
/* The raw IBS sample as the kernel hands it over, and the fields of its registers. */
#ifndef IBSPROF_IBS_REGISTERS_H
#define IBSPROF_IBS_REGISTERS_H

#include <linux/types.h>

/* A raw sample is a 32-bit capability word followed, unpadded, by one of these. */
struct ibs_op_registers {
	__u64 ctl;
	__u64 rip;
	__u64 data;
	__u64 data2;
	__u64 data3;
	__u64 linear;
	__u64 physical;
};

struct ibs_fetch_registers {
	__u64 ctl;
	__u64 linear;
	__u64 physical;
	__u64 extended; /* only with IBS_CAP_FETCH_EXTENDED */
};

#define IBS_BIT(n) (1ULL << (n))
#define IBS_FIELD(reg, high, low) (((reg) >> (low)) & (IBS_BIT((high) - (low) + 1) - 1))

/* CPUID 8000001Bh, EAX */
#define IBS_CAP_COUNT_OPS IBS_BIT(4)
#define IBS_CAP_BRANCH_TARGET IBS_BIT(5)
#define IBS_CAP_LONG_OP_COUNTER IBS_BIT(6)
#define IBS_CAP_RIP_INVALID IBS_BIT(7)
#define IBS_CAP_BRANCH_FUSE IBS_BIT(8)
#define IBS_CAP_FETCH_EXTENDED IBS_BIT(9)
#define IBS_CAP_OP_DATA4 IBS_BIT(10)
#define IBS_CAP_ZEN4 IBS_BIT(11)
#define IBS_CAP_LOAD_LATENCY IBS_BIT(12)
#define IBS_CAP_REMOTE_SOCKET IBS_BIT(16)
#define IBS_CAP_PAGE_SIZE IBS_BIT(19)

/* IbsOpData */
#define IBS_DATA_COMP_TO_RET(reg) IBS_FIELD(reg, 15, 0)
#define IBS_DATA_TAG_TO_RET(reg) IBS_FIELD(reg, 31, 16)
#define IBS_DATA_BRANCH_TAKEN IBS_BIT(35)
#define IBS_DATA_BRANCH_MISS IBS_BIT(36)
#define IBS_DATA_BRANCH_RETIRED IBS_BIT(37)
#define IBS_DATA_RIP_INVALID IBS_BIT(38)

/* IbsOpData2 */
#define IBS_DATA2_SOURCE_LOW(reg) IBS_FIELD(reg, 2, 0)
#define IBS_DATA2_REMOTE_NODE IBS_BIT(4)
#define IBS_DATA2_OWNED IBS_BIT(5) /* CacheHitSt: clear means Modified */
#define IBS_DATA2_SOURCE_HIGH(reg) IBS_FIELD(reg, 7, 6)

/* IbsOpData3 */
#define IBS_DATA3_LOAD IBS_BIT(0)
#define IBS_DATA3_STORE IBS_BIT(1)
#define IBS_DATA3_L1_TLB_MISS IBS_BIT(2)
#define IBS_DATA3_L2_TLB_MISS IBS_BIT(3)
#define IBS_DATA3_L1_TLB_2M IBS_BIT(4)
#define IBS_DATA3_L1_TLB_1G IBS_BIT(5)
#define IBS_DATA3_PAGE_SIZE(reg) IBS_FIELD(reg, 5, 4)
#define IBS_DATA3_L2_TLB_2M IBS_BIT(6)
#define IBS_DATA3_DC_MISS IBS_BIT(7)
#define IBS_DATA3_UNCACHED IBS_BIT(14)
#define IBS_DATA3_LOCKED IBS_BIT(15)
#define IBS_DATA3_JOINED_MISS IBS_BIT(16) /* DcMissNoMabAlloc */
#define IBS_DATA3_LINEAR_VALID IBS_BIT(17)
#define IBS_DATA3_PHYSICAL_VALID IBS_BIT(18)
#define IBS_DATA3_L2_TLB_1G IBS_BIT(19)
#define IBS_DATA3_L2_MISS IBS_BIT(20)
#define IBS_DATA3_PREFETCH IBS_BIT(21)
#define IBS_DATA3_WIDTH(reg) IBS_FIELD(reg, 25, 22)
#define IBS_DATA3_OPEN_MISSES(reg) IBS_FIELD(reg, 31, 26)
#define IBS_DATA3_MISS_LATENCY(reg) IBS_FIELD(reg, 47, 32)
#define IBS_DATA3_TLB_LATENCY(reg) IBS_FIELD(reg, 63, 48)

/* IbsFetchCtl and IcIbsExtdCtl */
#define IBS_FETCH_LATENCY(reg) IBS_FIELD(reg, 47, 32)
#define IBS_FETCH_COMPLETED IBS_BIT(50)
#define IBS_FETCH_IC_MISS IBS_BIT(51)
#define IBS_FETCH_PHYSICAL_VALID IBS_BIT(52)
#define IBS_FETCH_PAGE_SIZE(reg) IBS_FIELD(reg, 54, 53)
#define IBS_FETCH_L1_TLB_MISS IBS_BIT(55)
#define IBS_FETCH_L2_TLB_MISS IBS_BIT(56)
#define IBS_FETCH_L2_MISS IBS_BIT(58)
#define IBS_FETCH_OC_MISS IBS_BIT(60)
#define IBS_FETCH_L3_MISS IBS_BIT(61)
#define IBS_EXTENDED_TLB_LATENCY(reg) IBS_FIELD(reg, 15, 0)

#endif
