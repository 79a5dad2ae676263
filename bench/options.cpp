#include "bench/options.hpp"

#include <getopt.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <limits>
#include <stdexcept>
#include <tuple>

namespace tileblas::bench {
namespace {

[[noreturn]] void reject(std::string_view text, std::string_view expected) {
  throw std::invalid_argument(concat('\'', text, "' is not ", expected));
}

template <class Parse>
auto list_of(std::string_view text, Parse parse, char separator = ',') {
  std::vector<decltype(parse(text))> items;
  for (const std::string_view item : split(trim(text), separator)) items.push_back(parse(item));
  if (items.empty()) reject(text, "a list");
  return items;
}

template <class Number>
Number number(std::string_view text, Number least, std::string_view expected) {
  text = trim(text);
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end() || !(value >= least)) reject(text, expected);
  return value;
}

int positive(std::string_view text) { return number(text, 1, "a whole number from 1 to 2^31 - 1"); }

/// The place of `c` among `letters`, in either case.
std::size_t place_in(std::string_view letters, char c) {
  return letters.find(static_cast<char>(std::tolower(static_cast<unsigned char>(c))));
}

Shape cube(std::string_view text) {
  const Index n = positive(text);
  return {n, n, n};
}

Shape shape(std::string_view text) {
  if (std::ranges::count(text, 'x') != 2 || text.ends_with('x')) reject(text, "of the form MxNxK");
  const std::vector<int> sides = list_of(text, positive, 'x');
  return {sides[0], sides[1], sides[2]};
}

Precision precision(std::string_view text) {
  if (text.size() != 1 || place_in("sdcz", text[0]) > 3) reject(text, "one of s, d, c and z");
  return static_cast<Precision>(place_in("sdcz", text[0]));
}

/// The enumerator whose name is `text`, in either case.
template <class Enum>
Enum named(std::string_view text, const auto& names, std::string_view expected) {
  const auto* found = std::ranges::find(names, lower_case(text));
  if (found == names.end()) reject(text, expected);
  return static_cast<Enum>(found - names.begin());
}

std::vector<Case> routine_list(std::string_view text) {
  std::vector<Case> known;
  for (const Routine* routine : blas::routines) known.push_back({.routine = routine});
  if (lower_case(trim(text)) == "all") return known;
  const auto level3 = std::ssize(known);
  for (const auto* solver : solvers) known.push_back({.lapack_routine = solver});
  if (lower_case(trim(text)) == "lapack") return {known.begin() + level3, known.end()};
  for (const auto* routine : decompositions) known.push_back({.lapack_routine = routine});

  return list_of(text, [&](std::string_view item) {
    const std::string name = lower_case(item) == "gemmtr"  ? "dgemmt"
                             : lower_case(item) == "heevd" ? "dsyevd"
                                                           : 'd' + lower_case(item);
    const auto found = std::ranges::find(known, name, &Case::routine_name);
    if (found == known.end())
      reject(item, "a routine without its precision, such as syrk or getrf");
    return *found;
  });
}

template <class Flag>
Flag one_of_two(std::string_view text, std::string_view letters, std::string_view expected) {
  text = trim(text);
  if (text.size() != 1 || place_in(letters, text[0]) > 1) reject(text, expected);
  return static_cast<Flag>(place_in(letters, text[0]));
}

using Transposes = std::pair<Op, Op>;

Transposes transposes(std::string_view text) {
  if (text.size() != 2 || place_in("ntc", text[0]) > 2 || place_in("ntc", text[1]) > 2) {
    reject(text, "two of N, T and C, such as NT");
  }
  return {static_cast<Op>(place_in("ntc", text[0])), static_cast<Op>(place_in("ntc", text[1]))};
}

PeerKind peer(std::string_view text) {
  return named<PeerKind>(
      text, peer_names,
      "one of tileblas, openblas, xt, xt-tuned, resident, always, never, native and kept");
}

Storage storage(std::string_view text) {
  return named<Storage>(text, storage_names, "one of malloc, new-c, pinned and mapped-a");
}

/// The kernel with only those of the flags that its routine has, and with values that it allows.
Kernel suited(Kernel kernel) {
  const Operation operation = kernel.operation;
  if (operation != Operation::gemm) kernel.op_b = Op::none;
  if (is_triangular(operation)) {
    kernel.beta = 0;
  } else if (has_side(operation)) {
    kernel.op_a = Op::none;
  } else if (operation != Operation::gemm && kernel.op_a != Op::none) {
    kernel.op_a = mirror_op(operation);
  }
  return kernel;
}

void add_case(const Case& problem, std::vector<Case>& cases) {
  if (problem.is_lapack() && problem.storage != Storage::malloc)
    throw std::invalid_argument("--storage is only for level 3");
  if (problem.storage == Storage::new_c && problem.reads_output()) {
    throw std::invalid_argument("--storage=new-c does not suit a call that reads C");
  }
  if (std::ranges::count(cases, problem.name(), &Case::name) == 0) cases.push_back(problem);
}

}  // namespace

void print_usage() {
  std::puts(R"(Usage: tileblas bench [OPTION]...
Times calls on host memory, checks every result, and ends on a table of TFLOP/s.

  --routines=NAME,...   all, or of gemm, gemmt, symm, hemm, syrk, herk, syr2k, her2k, trmm, trsm;
                        lapack, or of getrf, getrs, gesv, getri, potrf, potrs, posv, potri, trtrs,
                        trtri, lauum; syevd or heevd, with vectors; geqrf (default: gemm)
  --sizes=N,...         square products (default: 2048,4096,8192)
  --shapes=MxNxK,...    other products; for LAPACK, M is the order and N the right-hand sides,
                        but geqrf factors M x N
  --precisions=P,...    of s, d, c, z (default: d)
  --trans=XY,...        of N, T, C, for A and B (default: NN)
  --side=L|R            (default: L)
  --uplo=U|L            (default: U)
  --beta=X              (default: 0)
  --storage=KIND,...    of malloc (the default); new-c: C is untouched, on small pages; pinned: the
                        arrays are registered with CUDA; mapped-a: A is a read-only file in TMPDIR
  --peers=NAME,...      of tileblas, openblas, xt, xt-tuned, resident (default: all of those), and
                        always, never, native: tileblas under that TILEBLAS_OFFLOAD or _MATH
                        kept: tileblas with the largest input kept on the GPUs; no other peer keeps it
  --repetitions=N       timed calls after the first; their median counts (default: 3)
  --ceiling=N           compare with resident GEMM at this size; 0 for none (default: 16384)
  --json=FILE           also write Google Benchmark's JSON, which scripts/plot.py reads
  --print-gpu           print the GPU's name and stop; the status is 1 if there is none

TILEBLAS_* settings apply, and so do Google Benchmark's flags, such as --benchmark_filter.)");
}

std::vector<std::string> expand_short_flags(std::vector<std::string> words) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "-h") *word = "--help";
    if (*word == "--json") {
      if (word + 1 == words.end()) reject(*word, "complete without a value");
      word = words.erase(word);
      word->insert(0, "--json=");
    }
    if (word->starts_with("--json=")) word->replace(0, word->find('='), "--benchmark_out");
  }
  return words;
}

Options parse_options(int argc, char** argv) {
  constexpr std::array<option, 14> flags{{{"routines", required_argument, nullptr, 'o'},
                                          {"side", required_argument, nullptr, 'i'},
                                          {"uplo", required_argument, nullptr, 'u'},
                                          {"sizes", required_argument, nullptr, 'n'},
                                          {"shapes", required_argument, nullptr, 's'},
                                          {"precisions", required_argument, nullptr, 'p'},
                                          {"trans", required_argument, nullptr, 't'},
                                          {"beta", required_argument, nullptr, 'b'},
                                          {"storage", required_argument, nullptr, 'm'},
                                          {"peers", required_argument, nullptr, 'e'},
                                          {"repetitions", required_argument, nullptr, 'r'},
                                          {"ceiling", required_argument, nullptr, 'c'},
                                          {"print-gpu", no_argument, nullptr, 'g'},
                                          {}}};
  Options options{.peers = list_of("tileblas,openblas,xt,xt-tuned,resident", peer)};
  std::vector<Shape> shapes;
  std::vector<Precision> precisions{Precision::d};
  std::vector<Transposes> transpositions{{}};
  std::vector<Case> routines(1);
  std::vector<Storage> storages{Storage::malloc};
  Kernel kernel;

  const auto add = [&](const std::vector<Shape>& more) {
    shapes.insert(shapes.end(), more.begin(), more.end());
  };
  for (int flag = 0; (flag = getopt_long(argc, argv, ":", flags.data(), nullptr)) != -1;) {
    switch (flag) {
      case 'n': add(list_of(optarg, cube)); break;
      case 's': add(list_of(optarg, shape)); break;
      case 'p': precisions = list_of(optarg, precision); break;
      case 't': transpositions = list_of(optarg, transposes); break;
      case 'o': routines = routine_list(optarg); break;
      case 'i': kernel.side = one_of_two<Side>(optarg, "lr", "L or R"); break;
      case 'u': kernel.uplo = one_of_two<Uplo>(optarg, "ul", "U or L"); break;
      case 'b':
        kernel.beta = number(optarg, std::numeric_limits<double>::lowest(), "a number");
        break;
      case 'm': storages = list_of(optarg, storage); break;
      case 'e': options.peers = list_of(optarg, peer); break;
      case 'r': options.repetitions = positive(optarg); break;
      case 'c': options.ceiling = number(optarg, 0, "a whole number"); break;
      case 'g': options.only_print_gpu = true; break;
      case ':': reject(argv[optind - 1], "complete without a value");
      default: reject(argv[optind - 1], "an option");
    }
  }
  if (optind < argc) reject(argv[optind], "an option");
  if (shapes.empty()) shapes = list_of("2048,4096,8192", cube);

  for (const Precision p : precisions) {
    for (const Case& kind : routines) {
      const Routine* const r = kind.routine;
      if (is_hermitian(r->operation) && !is_complex(p)) continue;
      kernel.operation = r->operation;
      for (const Transposes& trans : transpositions) {
        std::tie(kernel.op_a, kernel.op_b) = trans;
        for (const Shape& s : shapes) {
          for (const Storage m : storages)
            add_case({p, r, suited(kernel), s, m, kind.lapack_routine}, options.cases);
        }
      }
    }
  }
  if (options.cases.empty())
    throw std::invalid_argument("Hermitian routines need --precisions=c or z");
  return options;
}

}  // namespace tileblas::bench
