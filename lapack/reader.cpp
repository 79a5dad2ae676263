#include "lapack/reader.hpp"

namespace tileblas::lapack {

Reader::Reader(Call& into, IntWidth width, void* const* words)
    : call(into), is_wide_(width == IntWidth::bits64), words_(words) {
  call.b.precision = call.a.precision;
  call.driver().read(*this);
  if (call.routine->has_info) call.info = integers();
}

Index Reader::integer(Index least, Index most) {
  const Index value = integers()[0];
  require(value >= least && value <= most);
  return value;
}

Index Reader::size(Index most) {
  const Index value = integer(0, most);
  call.has_work &= value > 0;
  return value;
}

char Reader::choice(std::string_view letters) {
  const char given = *static_cast<const char*>(address());
  const char letter = given >= 'a' && given <= 'z' ? static_cast<char>(given - 'a' + 'A') : given;
  call.flags[flags_++] = letter;
  const bool is_known = std::ranges::find(letters, letter) != letters.end();
  require(is_known);
  return is_known ? letter : letters.front();
}

double Reader::real_at(const void* address) const {
  return real_part(call.a.precision) == Precision::s ? *static_cast<const float*>(address)
                                                     : *static_cast<const double*>(address);
}

void Reader::tolerance_at(const void* address) {
  if (address != nullptr && !call.is_query && call.bad_argument == 0 && call.has_work)
    call.tolerance = real_at(address);
}

void Reader::matrix(Matrix& x) {
  x.data = static_cast<std::byte*>(address());
  x.ld = integer(std::max<Index>(1, x.rows));
}

Matrix Reader::output(bool is_wanted, Index rows, Index cols) {
  Matrix x{nullptr, call.a.precision, is_wanted ? rows : 0, is_wanted ? cols : 0};
  matrix(x);
  return x;
}

Workspace Reader::workspace(Index least) {
  void* const data = address();
  const Index given = integers()[0];
  call.is_query |= given == -1;
  require(call.is_query || given >= least);
  // Libraries differ in the least that they take, but the caller's own size is known to serve.
  return {data, std::max({given, least, Index{1}})};
}

Reader& Reader::op() {
  const char letter = choice("NTC");
  call.op = letter == 'N' ? Op::none : letter == 'T' ? Op::transpose : Op::adjoint;
  return *this;
}

Reader& Reader::adjoint_or_not() {
  call.op = choice(call.is_real() ? "NT" : "NC") == 'N' ? Op::none : Op::adjoint;
  return *this;
}

Reader& Reader::sizes() {
  call.a.rows = size();
  call.a.cols = size();
  call.values.rows = std::min(call.a.rows, call.a.cols);
  return *this;
}

Reader& Reader::order() {
  call.a.rows = call.a.cols = call.b.rows = call.values.rows = size();
  return *this;
}

Reader& Reader::values(Precision precision) {
  const Index count = call.values.rows;
  call.values = {static_cast<std::byte*>(address()), precision, count, 1, count};
  return *this;
}

}  // namespace tileblas::lapack
