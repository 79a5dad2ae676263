"""Each way of installing, outside the checkout, and then the examples under it."""

import shlex
import shutil

from harness import BUILD, COMMAND, SOURCE, ProcessTest, needs

HOSTS = {"TILEBLAS_DEVICES": "host,host"}


class InstallTest(ProcessTest):
    def setUp(self):
        super().setUp()
        self.examples = shutil.copytree(SOURCE / "docs/examples", self.folder / "examples")

    def do(self, *command, **more):
        return self.launch(command, preload=None, **more).stdout

    def assert_offloads(self, *command, preload=None, **more):
        run = self.launch(command, HOSTS, preload=preload, **more)
        self.assertTrue(run.stdout.endswith("right\n"), run.stdout)
        self.assertEqual([entry["offloaded"] for entry in run.report["routines"].values()], [1])

    def check_cmake_project(self, *options):
        self.do("cmake", "-S", self.examples, "-B", "build", *options)
        self.do("cmake", "--build", "build", "--parallel", 2)
        self.assert_offloads("build/product")
        self.assert_offloads("build/control")

    def check_prefix(self, prefix):
        library = prefix / "lib/libtileblas.so"
        self.assertIn("soname: [libtileblas.so.0]", self.do("readelf", "-d", library))
        for file in [
            library,
            *(prefix / "lib/tileblas").glob("*.so*"),
            *(prefix / "bin").glob("*"),
        ]:
            if file.read_bytes().startswith(b"\x7fELF"):
                self.assertNotIn(str(BUILD), self.do("readelf", "-d", file))
        self.assertIn(".TH TILEBLAS 1", (prefix / "share/man/man1/tileblas.1").read_text())

        self.do("cc", self.examples / "product.c", "-o", "unchanged", "-lopenblas")
        self.assert_offloads(
            "./unchanged", preload="libtileblas.so", LD_LIBRARY_PATH=library.parent
        )
        self.assert_offloads(
            "./unchanged", preload="libblas.so.3", LD_LIBRARY_PATH=prefix / "lib/tileblas"
        )
        if COMMAND.exists():
            self.assert_offloads(prefix / "bin/tileblas", "run", "--", "./unchanged")
        if (BUILD / "bin/tileblas-bench").exists():
            self.do(prefix / "bin/tileblas-bench", "--sizes=8", "--peers=tileblas", "--ceiling=0")

        self.check_cmake_project(f"-DCMAKE_PREFIX_PATH={prefix}")
        self.assert_offloads("build/plugin", library)

    def package(self, generator, pattern):
        self.do("cpack", "-G", generator, "--config", BUILD / "CPackConfig.cmake", "-B", "packages")
        (file,) = (self.folder / "packages").glob(pattern)
        return file


class Install(InstallTest):
    @needs(shutil.which("pkg-config"), "pkg-config")
    def test_a_prefix_that_is_moved_afterwards(self):
        self.do("cmake", "--install", BUILD, "--prefix", self.folder / "first")
        prefix = (self.folder / "first").rename(self.folder / "moved here")
        self.check_prefix(prefix)
        for folder in (prefix, BUILD):
            flags = self.do(
                "pkg-config",
                "--cflags",
                "--libs",
                "tileblas",
                PKG_CONFIG_PATH=folder / "lib/pkgconfig",
            )
            self.do("cc", self.examples / "product.c", "-Wl,--as-needed", *shlex.split(flags))
            self.assert_offloads("./a.out")

    @needs(shutil.which("pkg-config"), "pkg-config")
    def test_pkg_config_through_cmake(self):
        (self.examples / "CMakeLists.txt").write_text("""
            cmake_minimum_required(VERSION 3.22)
            project(user C)
            find_package(PkgConfig)
            pkg_check_modules(BLAS REQUIRED IMPORTED_TARGET tileblas)
            add_executable(product product.c)
            target_link_libraries(product PkgConfig::BLAS)""")
        self.do("cmake", "-S", self.examples, "-B", "build", f"-DCMAKE_PREFIX_PATH={BUILD}")
        self.do("cmake", "--build", "build")
        self.assert_offloads("build/product")

    def test_the_tarball(self):
        self.do("tar", "-xf", self.package("TGZ", "tileblas-*.tar.gz"))
        (prefix,) = self.folder.glob("tileblas-*")
        self.check_prefix(prefix)

    @needs(shutil.which("dpkg-shlibdeps") and shutil.which("file"), "dpkg-dev and file")
    def test_the_deb(self):
        deb = self.package("DEB", "tileblas_*.deb")
        self.assertIn("libopenblas0", self.do("dpkg-deb", "--field", deb, "Depends"))
        self.do("apt-get", "install", "--simulate", "--no-install-recommends", deb)
        # A root of its own, which leaves this machine's packages alone.
        root = self.folder / "root"
        (root / "var/lib/dpkg").mkdir(parents=True)
        options = ["--force-not-root", "--force-bad-path", f"--root={root}", "--log=dpkg.log"]
        self.do("dpkg", *options, "--unpack", deb)
        self.check_prefix(root / "usr")

    @needs(shutil.which("git"), "git")
    def test_fetch_content_from_a_git_url_with_no_cuda_toolkit(self):
        repository = self.folder / "repository"
        shutil.copytree(SOURCE, repository, ignore=shutil.ignore_patterns(".*", "build*"))
        git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
        for words in (
            ["init", "--initial-branch=main"],
            ["add", "."],
            ["commit", "--message=Test"],
        ):
            self.do(*git, *words)
        self.check_cmake_project(
            f"-DTILEBLAS_GIT_URL={repository.as_uri()}",
            "-DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON",
            "-DCMAKE_BUILD_TYPE=None",
        )
        self.do("cmake", "--install", "build", "--prefix", "prefix")
        self.assertFalse((self.folder / "prefix/lib/tileblas/libtileblas-cuda.so").exists())
        self.do("cc", self.examples / "product.c", "-lopenblas")
        self.assert_offloads("./a.out", preload="prefix/lib/libtileblas.so")
