// Turns an operand into lines and planes. Each pass is a function of one item (x, y) of a grid.
#pragma once

#include "runtime/emulation/arithmetic/args.hpp"
#include "runtime/emulation/arithmetic/floats.hpp"

namespace tileblas::emulation {

/// This many neighbouring items share a line. A GPU's warp then reads and writes whole sectors of
/// memory, whichever way the operand is stored.
inline constexpr int items_per_line = 4;
/// How much of a line those items measure, and how much each of them reads at a time.
inline constexpr int segment_length = 256;
inline constexpr int run_length = 8;

template <class S>
TILEBLAS_PORTABLE typename S::Real value_of(const Operand& x, Int64 line, Int64 k, int part) {
  const Int64 index = line * x.line_stride + k * x.depth_stride;
  return static_cast<const typename S::Real*>(x.values)[index * S::parts + part];
}

/// Visits an item's share of a segment of its line, without the zeros.
template <class S, class Visit>
TILEBLAS_PORTABLE void for_each_nonzero(const Operand& x, Int64 item, Int64 segment, Visit visit) {
  const Int64 end = least(x.depth, (segment + 1) * segment_length);
  for (Int64 first = segment * segment_length + item % items_per_line; first < end;
       first += Int64{run_length} * items_per_line) {
    // A whole run is read before any of it is used, so that the reads overlap.
    typename S::Real values[run_length][S::parts]{};
    TILEBLAS_UNROLL
    for (int i = 0; i < run_length; ++i) {
      const Int64 k = first + Int64{i} * items_per_line;
      for (int part = 0; part < S::parts && k < end; ++part)
        values[i][part] = value_of<S>(x, item / items_per_line, k, part);
    }
    TILEBLAS_UNROLL
    for (const auto& parts : values) {
      for (int part = 0; part < S::parts; ++part) {
        if (const Number number = take_apart(parts[part]); number.mantissa != 0)
          visit(number, part);
      }
    }
  }
}

struct ClearLine {
  Operand x;

  TILEBLAS_PORTABLE void operator()(Int64 line, Int64 /*y*/) const {
    x.line(line) = {Line::zero, {Line::not_finite, Line::not_finite}};
  }
};

/// The norms are measured relative to the top, so that they neither overflow nor vanish.
template <class S>
struct FindTop {
  Operand x;

  TILEBLAS_PORTABLE void operator()(Int64 item, Int64 segment) const {
    int top = Line::zero;
    for_each_nonzero<S>(x, item, segment, [&](Number number, int /*part*/) {
      top = greatest(top, number.is_finite ? number.top() : Line::not_finite);
    });
    raise_to(x.line(item / items_per_line).top, top);
  }
};

template <class S>
struct Measure {
  Operand x;

  TILEBLAS_PORTABLE void operator()(Int64 item, Int64 segment) const {
    Line& line = x.line(item / items_per_line);
    const int top = line.top;
    if (top == Line::not_finite) return;
    Line share{top, {top, top}};
    for_each_nonzero<S>(x, item, segment, [&](Number number, int part) {
      const Uint64 size = number.ceil(size_bits - top);
      share.bottoms[part] = least(share.bottoms[part], number.bottom());
      ++share.nonzeros;
      share.sums[part] += size;
      share.squares[part] += size * size;
    });
    add_to(line.nonzeros, share.nonzeros);
    for (int part = 0; part < S::parts; ++part) {
      lower_to(line.bottoms[part], share.bottoms[part]);
      add_to(line.sums[part], share.sums[part]);
      add_to(line.squares[part], share.squares[part]);
    }
  }
};

/// Chooses a line's scale, and derives what the guard needs.
template <class S>
struct Settle {
  Operand x;

  TILEBLAS_PORTABLE void operator()(Int64 index, Int64 /*y*/) const {
    Line& line = x.line(index);
    if (line.nonzeros == 0) return;

    // An integer is at most its element's size times 2^gain, and their squares must be in range.
    constexpr typename S::Wide range = S::range;
    const Uint64 squares = line.squares[0] + line.squares[1];
    int gain = (bit_width(range) - bit_width(squares)) / 2;
    if ((typename S::Wide{squares} << 2 * gain) > range) --gain;
    line.shift = size_bits - line.top + gain;

    // A typical magnitude gets 5 of a byte's 7 bits, so that few are lost and few are clamped.
    const Uint64 mean_size = (line.sums[0] + line.sums[1]) / line.nonzeros;
    const int loss = greatest(bit_width(mean_size) - 5, 0);
    line.magnitude_shift = size_bits - line.top - loss;

    constexpr int digits = Format<typename S::Real>::digits;
    for (int part = 0; part < S::parts; ++part) {
      const bool is_rounded = line.bottoms[part] + line.shift < 0;
      const Uint64 sum = line.sums[part];
      line.norms[part] = static_cast<unsigned>((sum + (1U << loss) - 1) >> loss);
      line.slacks[part] = is_rounded ? 1U << greatest(digits - 1 - gain - loss, 0) : 0;

      // Rounding the sizes up has moved their mean, and their deviation, by less than 1.
      const auto depth = static_cast<Uint64>(x.depth);
      const Uint64 spread =
          floor_root(Uint128{line.squares[part]} * depth - Uint128{sum} * sum) + 1;
      line.least_norms[part] = static_cast<unsigned>((sum - least(sum, depth)) >> loss);
      line.spreads[part] = static_cast<unsigned>(((spread + depth) >> loss) + 1);
    }
  }
};

/// An integer below 2^60, in signed pieces that are short enough for 32-bit arithmetic.
class Limbs {
 public:
  Limbs() = default;
  TILEBLAS_PORTABLE Limbs(Uint64 magnitude, bool is_negative) {
    for (int i = 0; i < 3; ++i) {
      const int limb = static_cast<int>(magnitude >> (bits * i)) & ((1 << bits) - 1);
      limbs_[i] = is_negative ? -limb : limb;
    }
  }

  /// A number below 2^29 that is congruent to `factor` times this one.
  template <class M, Int64 factor = 1>
  TILEBLAS_PORTABLE int reduced() const {
    return limbs_[0] * M::template small<factor> + limbs_[1] * M::template small<factor << bits> +
           limbs_[2] * M::template small<factor << 2 * bits>;
  }

 private:
  static constexpr int bits = 20;
  int limbs_[3]{};
};

/// Writes a run of elements to every plane, padding included.
///
/// Where j * j = -1 modulo m, mapping x + iy to x + jy keeps sums and products, and so does mapping
/// it to x - jy. A complex operand has both planes, so two real products make a complex one.
template <class S>
struct Convert {
  Operand x;

  struct alignas(run_length) Run {
    std::int8_t bytes[run_length];
  };

  TILEBLAS_PORTABLE void operator()(Int64 item, Int64 y) const {
    const Int64 index = item / items_per_line;
    const Int64 first = (y * items_per_line + item % items_per_line) * run_length;
    const Line line = x.line(index);
    const auto store = [&](int plane, const Run& run) {
      *reinterpret_cast<Run*>(x.plane(plane) + index * x.packing.depth + first) = run;
    };

    Limbs integers[S::parts][run_length];
    TILEBLAS_UNROLL
    for (int part = 0; part < S::parts; ++part) {
      Run magnitudes{};
      TILEBLAS_UNROLL
      for (int i = 0; i < run_length; ++i) {
        if (line.nonzeros == 0 || first + i >= x.depth) continue;
        const Number number = take_apart(value_of<S>(x, index, first + i, part));
        integers[part][i] = {number.nearest(line.shift), number.is_negative};
        magnitudes.bytes[i] =
            static_cast<std::int8_t>(least<Uint64>(number.floor(line.magnitude_shift), 127));
      }
      store(S::parts * S::moduli + part, magnitudes);
    }

    for_each_modulus<S>([&](auto modulus) {
      using M = decltype(modulus);
      for (int part = 0; part < S::parts; ++part) {
        Run residues;
        for (int i = 0; i < run_length; ++i) {
          int sum = integers[0][i].template reduced<M>();
          if constexpr (S::parts == 2)
            sum += (1 - 2 * part) * integers[1][i].template reduced<M, M::root>();
          residues.bytes[i] = static_cast<std::int8_t>(M::small_residue(sum));
        }
        store(part * S::moduli + M::index, residues);
      }
    });
  }
};

template <class S, class Grid>
void pack(const Grid& grid, const Operand& x) {
  const Int64 segments = (x.depth + segment_length - 1) / segment_length;
  grid(x.packing.lines, 1, ClearLine{x});
  grid(x.lines * items_per_line, segments, FindTop<S>{x});
  grid(x.lines * items_per_line, segments, Measure<S>{x});
  grid(x.lines, 1, Settle<S>{x});
  grid(x.packing.lines * items_per_line, x.packing.depth / items_per_line / run_length,
       Convert<S>{x});
}

}  // namespace tileblas::emulation
