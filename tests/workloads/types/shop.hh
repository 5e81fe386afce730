// SPDX-License-Identifier: GPL-2.0
// The types of accesses.cc.
#include <memory>
#include <vector>

namespace shop
{
struct Item {
	long price;
	int stock;
	Item *related;
};

class Named {
    public:
	virtual long rank() const;
	long id = 0;
};

struct Counted {
	long uses = 0;
	static long total;
};

class Order : public Named, public Counted {
    public:
	long cost() const
	{
		return item->price * quantity;
	}
	Item *item = nullptr;
	int quantity = 0;
};

template <typename T> struct Box {
	char label;
	T content;
};

struct Shelf {
	std::vector<Item> items;
	std::unique_ptr<Item> featured;
};

}
