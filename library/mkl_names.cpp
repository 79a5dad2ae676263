// MKL also spells dgemm_ as dgemm and as DGEMM. Each such name here jumps to the usual one, which
// keeps the arguments and the caller's address as they are.
//
// Many programs have a function or a variable of their own by such a name, and a preloaded library
// would take its place. So these are a library apart, for those who ask for it.

// clang-format off
asm(R"(
  .macro name, bare, usual
    .globl \bare
    .type \bare, @function
    \bare:
    endbr64
    jmp \usual\()_@PLT
    .size \bare, . - \bare
  .endm

  .macro both_cases, lower, upper
    name \lower, \lower
    name \upper, \lower
  .endm

  .macro complex, lower, upper
    both_cases c\lower, C\upper
    both_cases z\lower, Z\upper
  .endm

  .macro real, lower, upper
    both_cases s\lower, S\upper
    both_cases d\lower, D\upper
  .endm

  .macro all, lower, upper
    real \lower, \upper
    complex \lower, \upper
  .endm

  .pushsection .text
  all gemm, GEMM;   all gemmt, GEMMT; all gemmtr, GEMMTR; complex gemm3m, GEMM3M
  all symm, SYMM;   all syrk, SYRK;   all syr2k, SYR2K
  complex hemm, HEMM; complex herk, HERK; complex her2k, HER2K
  all trmm, TRMM;   all trsm, TRSM

  all getrf, GETRF; all getrs, GETRS; all gesv, GESV; all getri, GETRI; all gecon, GECON
  all potrf, POTRF; all potrs, POTRS; all posv, POSV; all potri, POTRI; all pocon, POCON
  all trtrs, TRTRS; all trtri, TRTRI; all lauum, LAUUM

  real syev, SYEV;    real syevd, SYEVD;    real syevr, SYEVR;    real syevx, SYEVX
  complex heev, HEEV; complex heevd, HEEVD; complex heevr, HEEVR; complex heevx, HEEVX
  real sygv, SYGV;    real sygvd, SYGVD;    real sygvx, SYGVX
  complex hegv, HEGV; complex hegvd, HEGVD; complex hegvx, HEGVX
  real orgqr, ORGQR;  real ormqr, ORMQR;    complex ungqr, UNGQR; complex unmqr, UNMQR
  all geqrf, GEQRF; all gels, GELS; all gelsd, GELSD; all gesdd, GESDD; all gesvd, GESVD
  .popsection
)");
// clang-format on
