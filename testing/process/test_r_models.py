"""R's lm, glm and qr, which call LINPACK routines of its own."""

import shutil
import unittest

from harness import CLIENTS, FORCED, ProcessTest, machine_has_gpu, needs

R_MODELS = """
set.seed(1)
d <- data.frame(matrix(rnorm(1800), 150), y = rnorm(150), z = rnorm(150), w = runif(150))
wampler <- data.frame(x = 0:20, y = rowSums(outer(0:20, 0:5, `^`)))
fits <- list(lm(y ~ ., d), lm(y ~ . - w, d, weights = w), lm(y ~ X1 + I(2 * X1) + X2, d),
             lm(y ~ X1 + I(X1 + 3e-8 * X2) + X3, d), lm(Employed ~ ., longley),
             glm(y > 0 ~ X1 + X2 + z, binomial, d))
show <- function(...) cat(sprintf("%.12e", unlist(list(...))), "\\n")
for (fit in fits) {
  show(fit$rank, fit$qr$pivot, coef(fit), residuals(fit), hatvalues(fit), anova(fit)[-1, 2],
       coef(summary(fit))[, 2], predict(fit, se.fit = TRUE)$se.fit)
}
show(coef(lm(cbind(y, z) ~ X1 + X2, d)), coef(lm(y ~ poly(x, 5, raw = TRUE), wampler)))
for (x in list(as.matrix(d), as.matrix(d[1:15, ]), t(d[1:40, ]))) {
  q <- qr(x)
  show(q$rank, qr.Q(q) %*% qr.R(q), qr.coef(q, x[, 1]), qr.qy(q, qr.qty(q, x)), abs(qr.R(q)))
}
"""

# Another library's DQRLS, whose fourteenth argument is a status.
NAMESAKE = """
void dqrls_(double* a, int* lda, int* m, int* n, double* tol, int* rank, double* b, double* x,
            double* rsd, double* work, int* pivots, double* qraux, int* task, int* status) {
  *status = 7;
}"""


class RModels(ProcessTest):
    devices = "host,host"

    @needs(shutil.which("Rscript"), "r-base-core")
    def test_lm_glm_and_qr_agree_with_r_alone(self):
        alone = self.launch(["Rscript", "-"], stdin=R_MODELS, preload=None)
        ours = self.launch(["Rscript", "-"], FORCED, stdin=R_MODELS, TILEBLAS_DEVICES=self.devices)
        self.assertEqual(len(alone.stdout.splitlines()), 10)
        for got, want in zip(ours.stdout.split(), alone.stdout.split(), strict=True):
            if got != want:
                self.assertAlmostEqual(float(got), float(want), delta=1e-7 * (1 + abs(float(want))))
        self.assertEqual(ours.counts("dqrls")["unsupported"], 2)
        for routine in ("dqrls", "dqrdc2", "dqrqy", "dqrqty"):
            self.assertGreater(ours.counts(routine)["offloaded"], 1, routine)

    @needs(shutil.which("Rscript"), "r-base-core")
    def test_dqrls_and_dgels_from_c(self):
        command = [CLIENTS / "tall_least_squares", 300, 40, "dqrls", "dgels"]
        run = self.launch(command, FORCED, TILEBLAS_DEVICES=self.devices)
        self.assertEqual([run.counts("dqrls"), run.counts("dgels")], [{"offloaded": 1}] * 2)


@unittest.skipUnless(machine_has_gpu(), "this machine has no GPU")
class RModelsOnTheGpu(RModels):
    devices = "0"


class Namesakes(ProcessTest):
    def test_another_routine_of_the_same_name_gets_its_own_call(self):
        source = """int main(void) {
          static double x[9], tol = 0x1.00000001p0;
          int n = 3, rank[2] = {}, status = 0;
          dqrls_(x, NULL, &n, &n, &tol, rank, x, x, x, x, rank, x, &n, &status);
          return status != 7;
        }"""
        program = self.program(source, self.library("libnamesake.so", NAMESAKE))
        self.assertEqual(self.launch([program], FORCED).reports, [])
