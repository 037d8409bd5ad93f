// Usage: subject SECONDS. Three quarters go to Worker::heavy, on a thread, and the rest to light.
#include <cstdlib>
#include <functional>
#include <stdexcept>
#include <thread>

#include "burn.h"

namespace shop
{
template <typename Result> struct Worker {
	static FRAME Result heavy(double seconds)
	{
		BURN(seconds);
		return Result();
	}
};

static FRAME void light(double seconds)
{
	BURN(seconds);
}
} // namespace shop

int main(int argc, char **argv)
{
	double seconds = std::strtod(argv[argc - 1], nullptr);
	std::function<void()> task = [=] {
		shop::Worker<int>::heavy(seconds / 2);
		shop::Worker<double>::heavy(seconds / 4);
	};

	std::thread(task).join();
	try {
		throw std::runtime_error("the handler is in a cold part of main");
	} catch (const std::exception &) {
		shop::light(seconds / 4);
	}
}
