// SPDX-License-Identifier: GPL-2.0
// The C++ counterpart of accesses.c, with the same comments.
#include "shop.hh"

#define KEPT extern "C" __attribute__((noinline, used))

namespace shop
{
Item special;
}

using namespace shop;

/* Item.stock */
KEPT int by_reference(const Item &item)
{
	return item.stock;
}

/* Order.item Order.quantity Item.price */
KEPT long through_this(const Order *order)
{
	return order->cost();
}

/* Order.id Order.uses */
KEPT long in_bases(const Order &order)
{
	return order.id ^ order.uses;
}

/* Named._vptr function* */
KEPT long virtual_call(const Named *named)
{
	return named->rank() + 1;
}

/* Order.quantity */
KEPT int cast_down(const Counted *counted)
{
	const Order &order = static_cast<const Order &>(*counted);

	return order.quantity;
}

/* Box<double>.content */
KEPT double in_template(const Box<double> &box)
{
	return box.content;
}

/* Shelf.items._M_impl._M_start Shelf.items._M_impl._M_finish Item.stock */
KEPT long over_vector(const Shelf &shelf)
{
	long sum = 0;

	for (const Item &item : shelf.items)
		sum = sum * 3 + item.stock;
	return sum;
}

/* Shelf.items._M_impl._M_start Item.related Item.price */
KEPT long index_vector(const Shelf &shelf, long i)
{
	return shelf.items[i].related->price;
}

/* Shelf.featured._M_t._M_t._M_head_impl Item.stock */
KEPT int through_unique_ptr(const Shelf &shelf)
{
	return shelf.featured->stock;
}

/* Item.stock */
KEPT int in_namespace()
{
	return special.stock;
}

int main()
{
	return 0;
}
