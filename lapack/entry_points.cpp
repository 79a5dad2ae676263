// The exported LAPACK symbols: each routine of the table, in every Fortran spelling.
#include "frontend/process/dispatch.hpp"
#include "lapack/reader.hpp"

namespace tileblas::lapack {

struct Decoder {
  struct Entry {
    const Routine& routine;
    Precision precision;
    IntWidth width;
  };

  static Call decode(Entry entry, auto... words) {
    Call call;
    call.routine = &entry.routine;
    call.a.precision = entry.precision;
    const Reader reader(call, entry.width, std::array{words...}.data());
    return call;
  }
};

/// Other libraries have unlike routines of R's names, whose arguments must not be read.
template <class... Words>
void dispatch_if_of_r(Symbol<Routine>& symbol, const void* return_address, Words... words) {
  void* const function =
      symbol.cpu.bind({return_address, ThreadState::get().own_definition}).function;
  if (function == nullptr || lies_in_linpack_of_r(function))
    return dispatch<Decoder>(symbol, return_address, words...);
  ThreadState::get().own_definition = nullptr;
  reinterpret_cast<void (*)(Words...)>(function)(words...);
}

// clang-format off

// Every argument is an address, and a hidden string length fills a word just as one does. So only
// their number differs between routines. C callers leave the lengths out, so they are only passed on.
#define WORDS_6(_)  _ a1, _ a2, _ a3, _ a4, _ a5, _ a6
#define WORDS_7(_)  WORDS_6(_), _ a7
#define WORDS_8(_)  WORDS_7(_), _ a8
#define WORDS_9(_)  WORDS_8(_), _ a9
#define WORDS_10(_) WORDS_9(_), _ a10
#define WORDS_11(_) WORDS_10(_), _ a11
#define WORDS_12(_) WORDS_11(_), _ a12
#define WORDS_13(_) WORDS_12(_), _ a13
#define WORDS_14(_) WORDS_13(_), _ a14
#define WORDS_15(_) WORDS_14(_), _ a15
#define WORDS_16(_) WORDS_15(_), _ a16
#define WORDS_17(_) WORDS_16(_), _ a17
#define WORDS_18(_) WORDS_17(_), _ a18
#define WORDS_19(_) WORDS_18(_), _ a19
#define WORDS_20(_) WORDS_19(_), _ a20
#define WORDS_21(_) WORDS_20(_), _ a21
#define WORDS_22(_) WORDS_21(_), _ a22
#define WORDS_23(_) WORDS_22(_), _ a23
#define WORDS_24(_) WORDS_23(_), _ a24
#define WORDS_25(_) WORDS_24(_), _ a25
#define WORDS_26(_) WORDS_25(_), _ a26
#define WORDS_27(_) WORDS_26(_), _ a27

#define ENTRY(...) ENTRY_THROUGH(dispatch<Decoder>, __VA_ARGS__)
#define ENTRY_THROUGH(way, prefix, suffix, width, p, name, words, routine)                         \
  extern "C" [[gnu::visibility("default")]] void prefix##p##name##suffix(WORDS_##words(void*)) {   \
    static constinit Symbol<Routine> state{                                                        \
        CpuSymbol({#prefix #p #name #suffix, IntWidth::width}, Api::lapack), routine, Precision::p}; \
    way(state, __builtin_return_address(0), WORDS_##words());                                      \
  }

#define LAPACK(name, complex_name, words, complex_words, ...)               \
  TILEBLAS_FORTRAN_SPELLINGS(ENTRY, s, name, words, name)                   \
  TILEBLAS_FORTRAN_SPELLINGS(ENTRY, d, name, words, name)                   \
  TILEBLAS_FORTRAN_SPELLINGS(ENTRY, c, complex_name, complex_words, name)   \
  TILEBLAS_FORTRAN_SPELLINGS(ENTRY, z, complex_name, complex_words, name)
// It passes on enough words for any other library's routine of the same name.
#define LINPACK(name) ENTRY_THROUGH(dispatch_if_of_r, , _, bits32, d, name, 16, name)
#include "routines.def"

// clang-format on

}  // namespace tileblas::lapack
