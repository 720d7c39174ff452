// The sizes and costs of real work, and the bodies of the parallel workloads.
#include "fork_workloads.hpp"
#include "loop_workloads.hpp"
#include "task_workloads.hpp"

#include <array>
#include <numeric>

namespace bench
{

uint64_t churn(uint64_t value, long steps)
{
    for (long step = 0; step < steps; step++)
        value = (value ^ (value >> 29)) * 0x9E3779B97F4A7C15;
    asm volatile("" : "+r"(value));
    return value;
}

long Dice::below(long limit)
{
    return static_cast<long>(churn(state += 0xD1B54A32D192ED03, 3) >> 16) % limit;
}

long Dice::scale(long least, long most)
{
    const double fraction = static_cast<double>(below(1 << 20)) / (1 << 20);
    return std::lround(least * std::pow(static_cast<double>(most) / least, fraction));
}

// ---- Tasks ----

constexpr long phase_count = 16;

std::vector<long> draw_costs(long count)
{
    Dice dice;
    const long least = parameter("least");
    const long most = parameter("most");
    const long rare_cost = parameter("rare_cost");
    std::vector<long> costs;
    for (long phase = 1; phase <= phase_count && most > 0; phase++) {
        const long from = dice.scale(least, most);
        const long to = dice.scale(least, most);
        const long rare = dice.below(2 * parameter("rare") + 1);
        while (static_cast<long>(costs.size()) < count * phase / phase_count)
            costs.push_back(dice.below(1000) < rare ? rare_cost : dice.scale(from, to));
    }
    costs.resize(count);
    return costs;
}

// They are `gap` apart, or else Poisson, at the rate that makes `load` percent in each phase.
std::vector<Nanos> draw_arrivals(const std::vector<Nanos> &costs)
{
    Dice dice;
    const long gap = parameter("gap");
    std::vector<Nanos> times;
    Nanos time = 0;
    for (size_t phase = 1; phase <= phase_count; phase++) {
        const auto begin = costs.begin() + static_cast<long>(times.size());
        const auto end = costs.begin() + static_cast<long>(costs.size() * phase / phase_count);
        const double span =
            gap > 0 ? 0 : std::accumulate(begin, end, 0.0) * 100 / parameter("load");
        for (auto cost = begin; cost != end; ++cost) {
            const double chance = static_cast<double>(1 + dice.below(1 << 20)) / (1 << 20);
            times.push_back(time += gap + std::lround(-std::log(chance) * span / (end - begin)));
        }
    }
    return times;
}

std::deque<Grid> draw_grids(long cells)
{
    Dice dice;
    const long size = parameter("batch");
    const std::vector<long> costs = draw_costs(std::max(cells, size));
    std::deque<Grid> grids;
    for (auto cost = costs.begin(); costs.end() - cost >= size;) {
        Cell *const previous = grids.empty() ? nullptr : &grids.back().back();
        Grid &grid = grids.emplace_back(size);
        long width = dice.scale(parameter("narrowest"), parameter("widest"));
        while (size % width != 0)
            width--;
        for (long index = 0; index < size; index++) {
            Cell &cell = grid[index];
            cell.cost = *cost++;
            if (index >= width)
                (cell.inputs.at(cell.waiting++) = &cell - width)->outputs[0] = &cell;
            if (index % width > 0)
                (cell.inputs.at(cell.waiting++) = &cell - 1)->outputs[1] = &cell;
        }
        if (previous != nullptr)
            (previous->outputs[0] = grid.data())->waiting = 1;
    }
    return grids;
}

// ---- Loops ----

namespace
{

using Data = Script::Data;

template <uint32_t amount> void add(void *arg, size_t begin, size_t end)
{
    uint32_t *const cells = static_cast<Data *>(arg)->cells;
    for (size_t index = begin; index < end; index++)
        cells[index] += amount * static_cast<uint32_t>(index) + 1;
}

void compute(void *arg, size_t begin, size_t end)
{
    const Data &data = *static_cast<Data *>(arg);
    churn(1, data.set_up);
    for (size_t index = begin; index < end; index++)
        data.cells[index] += churn(index + 1, data.costs[index]) | 1;
}

void add_rows(void *arg, size_t begin, size_t end)
{
    const Data &data = *static_cast<Data *>(arg);
    for (size_t row = begin; row < end; row++)
        data.cells[row] += std::accumulate(
            data.columns + data.costs[row], data.columns + data.costs[row + 1], 1U,
            [&](uint32_t sum, uint32_t column) { return sum + data.columns[column]; });
}

void run_inner_loops(void *arg, size_t begin, size_t end)
{
    for (size_t index = begin; index < end; index++)
        Script::run_inner(static_cast<Data *>(arg)->inner[index]);
}

void run_alone(const Loop &loop)
{
    loop.body(loop.arg, 0, loop.count);
}

} // namespace

Loop::Loop(size_t indices, Body function, void *argument, bool even)
    : body(function), arg(argument), is_even(even)
{
    count = indices;
    grain = (count - 1) / (parameter("threads") * (even ? 1 : 16)) + 1;
    if (grain > 256) // whole cache lines and aligned vectors
        grain += -grain % 32;
}

Script::Script(Shape shape)
{
    Dice dice;
    shape(*this, dice);
    run_inner = run_alone;
    for (const Step &step : steps)
        run_alone(step.loop);
    std::swap_ranges(expected.begin(), expected.end(), cells);
}

void Script::make_cells(size_t count)
{
    storage.resize(count + line_pair / sizeof(uint32_t));
    expected.resize(count);
    cells = storage.data() +
            -reinterpret_cast<uintptr_t>(storage.data()) % line_pair / sizeof(uint32_t);
}

Data &Script::new_data(size_t first_cell)
{
    return data.emplace_back(Data{cells + first_cell, {}, columns.data(), 0, {}});
}

void Script::check_and_clear(long passes)
{
    for (size_t index = 0; index < expected.size(); index++)
        require(std::exchange(cells[index], 0) == static_cast<uint32_t>(expected[index] * passes),
                "an index was not handled once in each loop");
}

void Script::turns(Script &script, Dice &dice)
{
    const std::array<Loop::Body, 6> bodies = {add<1>, add<3>, add<5>, add<7>, add<9>, add<11>};
    script.make_cells(parameter("most"));
    Data &data = script.new_data();
    for (long turn = 0; turn < 240; turn++)
        script.steps.push_back({{static_cast<size_t>(dice.scale(200, parameter("most"))),
                                 bodies.at(turn % parameter("bodies")), &data, true},
                                0});
}

void Script::even(Script &script, Dice &dice)
{
    const size_t count = dice.scale(parameter("size") * 7 / 8, parameter("size") * 9 / 8);
    script.make_cells(count);
    script.steps.push_back({{count, add<1>, &script.new_data(), true}, 0});
}

// Row lengths have a long tail, and drift from one end of the matrix to the other.
void Script::sparse(Script &script, Dice &dice)
{
    script.make_cells(20'000);
    script.columns.resize(1 << 21);
    for (uint32_t &column : script.columns)
        column = dice.below(1 << 14);
    for (long matrix = 0; matrix < 12; matrix++) {
        Data &data = script.new_data();
        const long rows = dice.scale(2000, 20'000);
        const long first = dice.scale(4, 200);
        const long last = dice.scale(4, 200);
        data.costs = {0};
        for (long row = 0; row < rows; row++)
            data.costs.push_back(data.costs.back() +
                                 dice.scale(1, first + (last - first) * row / rows));
        script.steps.push_back({{static_cast<size_t>(rows), add_rows, &data, false}, 0});
    }
}

// A few indices hold most of the work. In every other loop they lie together.
void Script::dear(Script &script, Dice &dice)
{
    script.make_cells(20'000);
    for (long loop = 0; loop < 12; loop++) {
        Data &data = script.new_data();
        const long count = dice.scale(200, 20'000);
        const long stretch = loop % 2 == 0 ? count : count / 8;
        const long first = dice.below(count - stretch + 1);
        data.costs.assign(count, 10);
        for (long left = dice.scale(8, 40); left > 0; left--)
            data.costs[first + dice.below(stretch)] = dice.scale(10'000, 100'000);
        script.steps.push_back({{data.costs.size(), compute, &data, false}, 0});
    }
}

void Script::nested(Script &script, Dice &dice)
{
    constexpr size_t widest = 4096;
    script.make_cells(24 * widest);
    for (long loop = 0; loop < 12; loop++) {
        Data &outer = script.new_data();
        for (long row = dice.scale(2, 24); row-- > 0;) {
            Data &data = script.new_data(row * widest);
            data.costs.assign(dice.scale(100, widest), dice.scale(10, 200));
            outer.inner.emplace_back(data.costs.size(), compute, &data, true);
        }
        script.steps.push_back({{outer.inner.size(), run_inner_loops, &outer, false}, 0});
    }
}

// Each range first spends 1 to 20 microseconds. The indices get dearer towards one end.
void Script::set_up(Script &script, Dice &dice)
{
    script.make_cells(100'000);
    for (long loop = 0; loop < 12; loop++) {
        Data &data = script.new_data();
        const long count = dice.scale(5000, 100'000);
        const long first = dice.scale(10, 40);
        const long last = dice.scale(10, 40);
        data.set_up = dice.scale(1000, 20'000);
        for (long index = 0; index < count; index++)
            data.costs.push_back(first + (last - first) * index / count);
        script.steps.push_back({{data.costs.size(), compute, &data, false}, 0});
    }
}

// Even loops of 10 microseconds to `most`, between serial phases of 1 to 30.
void Script::phases(Script &script, Dice &dice)
{
    script.make_cells(2000);
    for (long loop = 0; loop < 100; loop++) {
        Data &data = script.new_data();
        const long count = dice.scale(100, 500);
        data.costs.assign(count, dice.scale(10'000, parameter("most")) / count);
        script.steps.push_back(
            {{data.costs.size(), compute, &data, true}, dice.scale(1000, 30'000)});
    }
}

// ---- Reductions and pipelines ----

double Sum::of(size_t begin, size_t end) const
{
    return std::accumulate(terms + begin, terms + end, 0.0);
}

std::vector<Sum> draw_sums()
{
    static std::vector<double> terms(1'000'000);
    Dice dice;
    for (double &term : terms)
        term = 1 + 1.0 / static_cast<double>(1 + dice.below(1000));
    std::vector<Sum> sums(60);
    for (Sum &sum : sums) {
        sum.count = dice.scale(1000, static_cast<long>(terms.size()));
        sum.terms = terms.data();
        sum.any_order = parameter("any_order") != 0;
        sum.grain = sum.any_order ? (sum.count - 1) / parameter("threads") + 1
                                  : std::max<size_t>(sum.count / 64, 2048);
    }
    return sums;
}

// Producing and consuming each take a tenth of the least that a transform does.
Stream::Stream() : window(4 * parameter("threads")), serial_cost(parameter("steps") / 10)
{
    Dice dice;
    const long least = parameter("steps");
    for (long total = 0; total < 10'000'000; total += costs.back())
        costs.push_back(dice.scale(least, 10 * least));
}

bool Stream::produce(Item &item)
{
    if (produced == costs.size())
        return false;
    item = {produced, churn(produced + 1, serial_cost)};
    produced++;
    return true;
}

void Stream::transform(Item &item) const
{
    item.value = churn(item.value, costs[item.number]);
}

void Stream::consume(const Item &item)
{
    hash = churn(hash + item.value, serial_cost);
}

uint64_t Stream::rewind()
{
    produced = 0;
    return std::exchange(hash, 0);
}

// ---- Recursions ----

Quicksort Quicksort::root(Dice &dice)
{
    static std::vector<uint32_t> keys(dice.scale(200'000, 300'000));
    static std::vector<uint32_t> copy(keys.size());
    for (uint32_t &key : keys)
        key = dice.below(1L << 32);
    return {0, copy.data(), copy.data() + copy.size(), keys.data()};
}

// Returns false if it has sorted the keys instead.
bool Quicksort::split(Quicksort &left, Quicksort &right)
{
    if (keys != nullptr)
        std::copy(keys, keys + (end - begin), begin);
    if (end - begin < 256) {
        std::sort(begin, end);
        result = std::accumulate(begin, end, uint64_t{0},
                                 [](uint64_t sum, uint32_t key) { return sum * 31 + key; });
        return false;
    }
    const uint32_t pivot =
        std::clamp(begin[(end - begin) / 2], std::min(*begin, end[-1]), std::max(*begin, end[-1]));
    uint32_t *const cut = std::partition(begin, end, [=](uint32_t key) { return key < pivot; });
    left = {0, begin, cut, nullptr};
    right = {0, cut, end, nullptr};
    return true;
}

List List::root(Dice &dice)
{
    static std::vector<long> costs(dice.scale(200, 300));
    for (long &cost : costs)
        cost = dice.scale(2000, 200'000);
    return {0, costs.data(), static_cast<long>(costs.size()), parameter("job_is_left") != 0};
}

} // namespace bench
