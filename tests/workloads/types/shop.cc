// SPDX-License-Identifier: GPL-2.0
// The constructors and virtual tables are here, so accesses.cc's DWARF only declares their classes.
namespace rival
{
struct Order {
	long a, b, c, d, e;
} of_the_same_name;
}

#include "shop.hh"

long shop::Named::rank() const
{
	return id;
}

shop::Order *new_order()
{
	return new shop::Order;
}

shop::Shelf *new_shelf()
{
	return new shop::Shelf;
}
