#include "parallel_workloads.hpp"

namespace bench
{

Array::Array()
    : length(parameter("size")), storage(length + line_pair / sizeof(float)),
      values(storage.data() +
             -reinterpret_cast<uintptr_t>(storage.data()) % line_pair / sizeof(float)),
      skew(parameter("skew")), heavy_begin(is_even() ? size() : size() - size() / 8),
      piece_size(std::max<size_t>(size() / (parameter("threads") * (is_even() ? 1 : 16)), 1))
{
}

void Array::update(size_t begin, size_t end)
{
    const size_t middle = std::clamp(heavy_begin, begin, end);
    for (size_t index = begin; index < middle; index++)
        values[index] += 1;
    for (size_t index = middle; index < end; index++)
        for (long repeat = 0; repeat < skew; repeat++)
            values[index] += 1;
}

void Array::check_and_clear(long loops)
{
    float *const heavy = values + heavy_begin;
    const long right = std::count(values, heavy, static_cast<float>(loops)) +
                       std::count(heavy, values + length, static_cast<float>(loops * skew));
    require(right == static_cast<long>(size()), "an element was not updated once per loop");
    std::fill(values, values + length, 0.0F);
}

} // namespace bench
