// Exceptions that pass through probed functions. It prints each result, as probed_places.c does.
#include <cstdio>
#include <mutex>
#include <stdexcept>

#define PROBED extern "C" __attribute__((noipa))

PROBED int parse(int n)
{
	if (n % 3 == 2)
		throw std::runtime_error("no");
	return n;
}

PROBED int twice(int n)
{
	return 2 * n;
}

PROBED int catches(int n)
{
	try {
		return parse(n) + 10;
	} catch (const std::exception &) {
		return -1;
	}
}

PROBED int throws_or_tail(int n)
{
	if (n % 3 == 2)
		throw std::runtime_error("no");
	return n & 1 ? twice(n) : n;
}

PROBED int tail_to_thrower(int n)
{
	return parse(n + 1);
}

// Its last act is the C library's pthread_mutex_unlock().
PROBED void locked(int *total)
{
	static std::mutex mutex;
	std::lock_guard<std::mutex> guard(mutex);

	++*total;
}

int main()
{
	for (int n = 0, total = 0; n < 6; n++) {
		locked(&total);
		std::printf("catches %d\n", catches(n));
		try {
			std::printf("throws_or_tail %d\n", throws_or_tail(n));
		} catch (const std::exception &) {
		}
		try {
			std::printf("tail_to_thrower %d\n", tail_to_thrower(n));
		} catch (const std::exception &) {
		}
	}
}
