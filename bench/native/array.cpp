#include "parallel_workloads.hpp"

namespace bench
{

Array::Array()
    : values(parameter("size")), skew(parameter("skew")),
      heavy_begin(is_even() ? size() : size() - size() / 8),
      piece_size(std::max<size_t>(size() / (parameter("threads") * (is_even() ? 1 : 16)), 1))
{
}

void Array::update(size_t begin, size_t end)
{
    float *const data = values.data();
    const size_t middle = std::clamp(heavy_begin, begin, end);
    for (size_t index = begin; index < middle; index++)
        data[index] += 1;
    for (size_t index = middle; index < end; index++)
        for (long repeat = 0; repeat < skew; repeat++)
            data[index] += 1;
}

void Array::check_and_clear(long loops)
{
    const auto heavy = values.begin() + static_cast<long>(heavy_begin);
    const long right = std::count(values.begin(), heavy, static_cast<float>(loops)) +
                       std::count(heavy, values.end(), static_cast<float>(loops * skew));
    require(right == static_cast<long>(size()), "an element was not updated once per loop");
    std::fill(values.begin(), values.end(), 0.0F);
}

} // namespace bench
