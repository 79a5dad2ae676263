"""The Python package, installed by pip into fresh environments outside the checkout.

These need the package index, so they run only where REQUIRE_ALL_PROGRAMS=1, as in CI.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
import zipfile
from pathlib import Path

from harness import FORCED, SOURCE, ProcessTest, machine_has_gpu

TOOLS = SOURCE / "build-wheel"

WORK = """
import numpy as np
a = np.random.default_rng(1).random((60, 60)) + 60 * np.eye(60)
b = a @ a
assert np.allclose(np.linalg.solve(a, b), a)
"""

COUNT = """
print(*(tileblas.report()["routines"][name]["offloaded"] for name in ("dgemm", "dgesv")))
"""

IN_A_KERNEL = """
import sys
from jupyter_client.manager import start_new_kernel
manager, client = start_new_kernel()
try:
    for cell in sys.argv[1:]:
        assert client.execute_interactive(cell, timeout=120)["content"]["status"] == "ok"
finally:
    manager.shutdown_kernel(now=True)
"""

WITH_WORKERS = f"""
import multiprocessing
import tileblas

def work(_):
    exec({WORK!r})
    return tileblas.report()["routines"]["dgemm"]["offloaded"]

if __name__ == "__main__":
    tileblas.enable()
    tileblas.set("offload", "always")
    for method in ("spawn", "forkserver", "fork"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(*pool.map(work, [0]))
"""


def setUpModule():
    if os.environ.get("REQUIRE_ALL_PROGRAMS") != "1":
        raise unittest.SkipTest("needs the package index; set REQUIRE_ALL_PROGRAMS=1")


def do(*command):
    # The builds that pip starts are quicker unoptimised, and for the oldest card alone. A newer
    # card's driver compiles those kernels for itself.
    quick = "-DCMAKE_CXX_FLAGS_RELEASE=-DNDEBUG -DTILEBLAS_CUDA_ARCH=sm_50"
    env = os.environ | {"CMAKE_ARGS": quick}
    subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL, env=env)


class Installed(ProcessTest):
    @classmethod
    def setUpClass(cls):
        # LD_PRELOAD cannot hold this space.
        folder = tempfile.TemporaryDirectory(prefix="tileblas environment ")
        cls.addClassCleanup(folder.cleanup)
        cls.home = Path(folder.name)
        do(sys.executable, "-m", "venv", cls.home)

    @classmethod
    def install(cls, *words):
        do(cls.home / "bin/python", "-m", "pip", "install", "--disable-pip-version-check", *words)

    def python(self, *words, settings=FORCED, **more):
        return self.launch([self.home / "bin/python", *words], settings, preload=None, **more)

    def command(self, *words, **more):
        return self.launch([self.home / "bin/tileblas", *words], preload=None, **more)


class Wheel(Installed):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        do(SOURCE / "scripts/wheel.sh", cls.home / "dist")
        (cls.wheel,) = (cls.home / "dist").iterdir()
        cls.install(cls.wheel, "numpy", "ipykernel")

    def test_it_suits_any_python_and_names_no_folder_of_this_machine(self):
        self.assertRegex(self.wheel.name, r"^tileblas-[\d.]+-py3-none-manylinux_2_28_")
        self.assertIn("tileblas/py.typed", zipfile.ZipFile(self.wheel).namelist())
        (package,) = self.home.glob("lib/*/site-packages/tileblas")
        binaries = [*package.glob("bin/*"), *package.glob("lib/**/*.so*")]
        self.assertIn("libtileblas-cuda.so", [file.name for file in binaries])
        for file in binaries:
            dynamic = self.launch(["readelf", "-d", file], preload=None).stdout
            for folder in ":".join(re.findall(r"(?:runpath|rpath): \[(.*)\]", dynamic)).split(":"):
                self.assertRegex(folder, r"^(\$ORIGIN|$)", file)

    def test_it_offloads_under_glibc_2_28(self):
        (glibc,) = TOOLS.glob("*/sysroot/lib64")
        (packages,) = self.home.glob("lib/*/site-packages")
        self.install(
            f"--target={self.folder}/numpy", "--python-version=3.12", "--only-binary=:all:", "numpy"
        )
        python = [
            glibc / "ld-2.28.so",
            "--library-path",
            f"{glibc}:{TOOLS}/lib",
            TOOLS / "bin/python",
        ]
        source = f"import os, tileblas; assert tileblas.enable(){WORK}{COUNT}"
        source += 'print(os.confstr("CS_GNU_LIBC_VERSION"))'
        path = f"{self.folder}/numpy:{packages}"
        run = self.launch([*python, "-c", source], FORCED, preload=None, PYTHONPATH=path)
        self.assertEqual(run.stdout, "1 1\nglibc 2.28\n")

    def test_the_doctor_names_the_libraries_to_install_and_finds_all_of_each_extras(self):
        def findings():
            return json.loads(self.command("doctor", "--json", status=None).stdout)

        if not findings()["cublas"]:
            self.assertIn("pip install --upgrade 'nvidia-cublas>=13", str(findings()["problems"]))
        for major, folder in [(12, "cublas"), (13, "cu13")]:
            self.install(f"{self.wheel}[cuda{major}]")
            found = findings()
            self.assertIn(
                f"/site-packages/nvidia/{folder}/lib/libcublas.so.{major}", found["cublas"]
            )
            self.assertEqual(found["cusolver"], "usable")

    def test_the_sweep_needs_no_library_but_numpys(self):
        flags = [
            "--sizes=200",
            "--routines=gemm,getrs,gesv,syevd",
            "--peers=tileblas,never,openblas",
        ]
        run = self.command(
            "bench", *flags, settings=FORCED | {"TILEBLAS_TILE": 64, "TILEBLAS_LOG": "info"}
        )
        self.assertIn("Every result was checked and is right", run.stdout)
        self.assertGreater(run.counts("dgesv")["offloaded"], 0)
        self.assertRegex(run.stderr, r"the CPU's \w*dgesv\w* is in .*numpy.libs")
        self.assertNotIn("ignoring", run.stderr)

    @unittest.skipIf(machine_has_gpu(), "this machine has a GPU")
    def test_with_no_gpu_it_warns_once_and_the_report_says_why(self):
        source = "import tileblas; print(tileblas.enable(), tileblas.enable())"
        source += "; import numpy as np; a = np.ones((1100, 1100)); a @ (a + 1)"
        run = self.python("-W", "always", "-c", source, settings={})
        self.assertEqual((run.stdout, run.counts()), ("True True\n", {"no_device": 1}))
        self.assertEqual(run.stderr.count("can use no GPU: there is no NVIDIA driver"), 1)

    def test_the_summary_and_the_version(self):
        source = f"import tileblas; tileblas.set('tile', 8); tileblas.enable(){WORK}"
        run = self.python("-c", source + "tileblas.summary()", TMPDIR=self.folder)
        self.assertRegex(run.stdout, r"(?s)^tileblas: (saved|lost) about.*dgesv +1 +1 ")
        self.assertEqual((run.stderr, list(self.folder.glob("tileblas-*"))), ("", []))
        run = self.python("-c", "import tileblas; print(tileblas.__version__)")
        self.assertIn(f"tileblas-{run.stdout.strip()}-", self.wheel.name)

    @unittest.skipUnless(machine_has_gpu(), "this machine has no GPU")
    def test_on_a_gpu_it_maps_only_nvidias_wheels(self):
        self.install(f"{self.wheel}[cuda13]")
        client = SOURCE / "testing/clients/wheel_client.py"
        run = self.python(client, settings={"TILEBLAS_OFFLOAD": "always"})
        for routine in ("dgemm", "dgesv", "dsyevd"):
            self.assertEqual(set(run.counts(routine)), {"offloaded"}, routine)
        self.assertIn("libcusolver", run.stdout)
        for library in run.stdout.splitlines():
            self.assertIn("/site-packages/nvidia/", library)

    def test_in_a_jupyter_kernel(self):
        enable = "import tileblas; assert tileblas.enable()"
        run = self.python("-c", IN_A_KERNEL, enable, WORK, enable, COUNT)
        self.assertEqual(run.stdout, "1 1\n")

    def test_too_late_it_gives_the_cure_every_time(self):
        source = "import numpy, tileblas; print(tileblas.enable(), tileblas.enable())"
        run = self.python("-c", source)
        self.assertEqual(run.stdout, "False False\n")
        self.assertRegex(run.stderr, "after the import of numpy.*Restart")

    def test_workers_get_the_library_and_the_settings(self):
        (self.folder / "job.py").write_text(WITH_WORKERS)
        run = self.python("job.py", settings={"TILEBLAS_DEVICES": "host"})
        self.assertEqual(run.stdout, "1\n1\n1\n")

    def test_a_bad_setting_raises_and_changes_nothing(self):
        source = """
import os, tileblas
tileblas.set("TILEBLAS_TILE", 32)
for name, value in [("tile", "many"), ("tiles", 1)]:
    try:
        tileblas.set(name, value)
    except ValueError:
        print(os.environ["TILEBLAS_TILE"], "TILEBLAS_TILES" in os.environ)
tileblas.set("tile", None)
tileblas.release()
print("TILEBLAS_TILE" in os.environ, os.path.exists(tileblas.library_path()))
"""
        self.assertEqual(self.python("-c", source).stdout, "32 False\n32 False\nFalse True\n")

    def test_as_a_launcher(self):
        (self.folder / "job.py").write_text(f"import sys; print(__name__, sys.argv){WORK}exit(3)")
        run = self.python("-m", "tileblas", "job.py", "-h", status=3)
        self.assertEqual(run.stdout, "__main__ ['job.py', '-h']\n")
        self.assertEqual((run.counts(), run.counts("dgesv")), ({"offloaded": 1}, {"offloaded": 1}))
        self.assertRegex(run.stderr, r"dgesv +1 +1 ")
        self.assertEqual(self.python("-m", "tileblas", "-q", "job.py", status=3).stderr, "")
        self.assertIn(
            "No problem found",
            self.python("-m", "tileblas", "doctor", "--devices=host", settings={}).stdout,
        )

    def test_other_programs_run_as_they_would_alone(self):
        no_locale = {"LANG": "", "LC_ALL": "", "LC_CTYPE": "C"}
        run = self.command("run", "-q", "--", "printenv", "LC_CTYPE", **no_locale)
        self.assertEqual(run.stdout, "C\n")
        show = "import sys; print(sys.stdout.write_through)"
        self.assertEqual(self.python("-u", "-m", "tileblas", "-c", show).stdout, "True\n")
        show = "import os, tileblas; tileblas.enable(); os.system('printenv ASAN_OPTIONS')"
        self.assertIn("verify_asan_link_order=0", self.python("-c", show).stdout)

    def test_the_command(self):
        late = f"{WORK}import tileblas; assert tileblas.enable(){COUNT}"
        run = self.command("run", "--", self.home / "bin/python", "-c", late, settings=FORCED)
        self.assertEqual(run.stdout, "1 1\n")
        self.assertRegex(run.stderr, r"dgesv +1 +1 ")
        self.assertIn("numpy.libs", self.command("doctor", "--devices=host").stdout)


class GitUrl(Installed):
    def test_with_no_cuda_toolkit_it_works_and_says_so(self):
        do("git", "init", "--quiet", repository := self.folder / "repository")
        git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        do(*git, "--work-tree", SOURCE, "add", ".")
        do(*git, "commit", "--quiet", "--message=test")
        options = [
            "cmake.define.CMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON",
            "cmake.build-type=None",
        ]
        self.install("numpy")
        self.install(f"git+{repository.as_uri()}", *(f"--config-settings={one}" for one in options))
        run = self.python("-c", f"import tileblas; tileblas.enable(){WORK}{COUNT}")
        self.assertEqual(run.stdout, "1 1\n")
        self.assertIn("built without CUDA", run.stderr)
        self.assertRegex(self.command("--version").stdout, r"^tileblas \d")
