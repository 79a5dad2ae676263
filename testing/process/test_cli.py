"""The tileblas command."""

import json
import os
import shutil
import signal
import subprocess
import unittest

from harness import (
    BUILD,
    CLIENTS,
    COMMAND,
    LIBRARY,
    ProcessTest,
    machine_has_gpu,
    needs,
    python,
    scenario,
)

HOSTS = ["--devices", "host, host", "--offload=ALWAYS", "--tile", "16"]
STRICT_CUDA = BUILD / "strict_cuda"


@needs(COMMAND.exists(), "libcli11-dev and nlohmann-json3-dev")
class CommandTest(ProcessTest):
    def tileblas(self, *words, command=COMMAND, preload=None, **more):
        return self.launch([command, *words], preload=preload, **more)

    def copy_installation(self, name, modules=BUILD / "lib/tileblas"):
        prefix = self.folder / name
        for file, folder in [(COMMAND, "bin"), (BUILD / "lib/libtileblas.so.0", "lib")]:
            (prefix / folder).mkdir(parents=True)
            shutil.copy(file, prefix / folder)
        if modules:
            shutil.copytree(modules, prefix / "lib/tileblas")
        return prefix / "bin/tileblas"


class Usage(CommandTest):
    def test_version_and_help(self):
        self.assertRegex(self.tileblas("--version").stdout, r"^tileblas \d+\.\d+\.\d+\n$")
        self.assertRegex(self.tileblas("--help").stdout, r"(?s)run.*doctor.*bench")
        self.assertIn("--cpu-blas", self.tileblas("run", "--help").stdout)

    def test_mistakes_are_named(self):
        for words, culprit in [
            ([], "Usage"),
            (["walk"], "walk"),
            (["run"], "program"),
            (["run", "--"], "program"),
            (["run", "--memori=4G", "--", "true"], "--memori"),
            (["doctor", "--memory"], "--memory"),
        ]:
            self.assertIn(culprit, self.tileblas(*words, status=2).stderr)

    @needs((BUILD / "bin/tileblas-bench").exists(), "libbenchmark-dev")
    def test_bench_runs_the_sweep(self):
        flags = ["--sizes", "40", "--peers=tileblas", "--ceiling=0"]
        self.assertIn("| dgemm_NN/40x40x40", self.tileblas("bench", *flags).stdout)
        self.assertIn("--routines", self.tileblas("bench", "-h").stdout)


class Run(CommandTest):
    def test_strict_takes_its_value_in_any_form(self):
        show = ["sh", "-c", 'echo "$TILEBLAS_STRICT" "$@"', "sh", "--strict", "1"]
        for flag, value in [
            ("--strict", 1),
            ("--strict 1", 1),
            ("--strict 0", 0),
            ("--strict=0", 0),
        ]:
            for separator in (["--"], []):
                run = self.tileblas("run", "-q", *flag.split(), *separator, *show)
                self.assertEqual(run.stdout, f"{value} --strict 1\n")

    def test_arguments_and_input_reach_the_program_as_they_are(self):
        words = ["--tile", "a b", "", "--", "[1,2]", "-q", "doctor"]
        echo = python("import sys; print(sys.argv[1:], input())")
        for separator in (["--"], []):
            run = self.tileblas("run", *separator, *echo, *words, stdin="text")
            self.assertEqual(run.stdout, f"{words} text\n")

    def test_keeps_an_earlier_preload(self):
        run = self.tileblas("run", "--", "printenv", "LD_PRELOAD", preload="libm.so.6")
        self.assertEqual(run.stdout, f"{LIBRARY}.0:libm.so.6\n")

    def test_ends_as_the_program_does(self):
        self.tileblas("run", "--", "sh", "-c", "exit 42", status=42)
        run = self.tileblas("run", "--", "sh", "-c", "kill $$", status=-signal.SIGTERM)
        self.assert_one_line(run.stderr, "signal")
        self.assert_one_line(self.tileblas("run", "no-such", status=127).stderr, "no-such")
        self.assert_one_line(self.tileblas("run", self.folder, status=126).stderr, "denied")

    def test_passes_signals_on_and_leaves_no_files(self):
        source = """
import signal, sys
wanted = {signal.SIGTERM, signal.SIGINT, signal.SIGUSR1, signal.SIGHUP}
assert not signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print(flush=True)
sys.exit(int(signal.sigwait(wanted)))
"""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        environment = os.environ | {"TMPDIR": str(self.folder)}
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGUSR1, signal.SIGHUP):
            with subprocess.Popen(
                [COMMAND, "run", *python(source)], env=environment, **pipes
            ) as job:
                job.stdout.readline()
                job.send_signal(number)
                self.assertEqual(job.wait(timeout=60), number)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_signal_to_the_whole_job_arrives_once(self):
        source = """
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1, signal.SIGUSR2})
children = f"/proc/{os.getppid()}/task/{os.getppid()}/children"
while os.path.exists(children) and len(open(children).read().split()) < 2:
    os.sched_yield()
os.killpg(0, signal.SIGUSR1)
signal.sigwait({signal.SIGUSR1})
os.kill(os.getppid(), signal.SIGUSR2)  # Comes back after any second SIGUSR1.
signal.sigwait({signal.SIGUSR2})
print(len(signal.sigpending()))
"""
        self.assertEqual(
            self.launch(["setsid", COMMAND, "run", *python(source)], preload=None).stdout, "0\n"
        )

    def test_a_signal_to_the_job_reaches_a_program_that_has_left_its_group(self):
        source = """
import os, signal, time
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
job = os.getpgrp()
os.setpgrp()
for _ in range(2):
    os.killpg(job, signal.SIGTERM)
    assert signal.sigtimedwait({signal.SIGTERM}, 60)
"""
        self.launch(["setsid", COMMAND, "run", *python(source)], preload=None)

    def test_a_value_that_lost_its_quotes_is_pointed_out(self):
        run = self.tileblas("run", "--memory", "4", "GB", "--", "true", status=127)
        self.assert_one_line(run.stderr, "GB", "quotes")

    def test_a_report_goes_where_the_command_was_typed(self):
        run = self.tileblas("run", "--", "sh", "-c", 'cd / && "$0" one_call', CLIENTS / "scenarios")
        self.assertEqual(run.counts(), {"small": 1})

    def test_flags_as_people_type_them(self):
        for flag in (
            "--memory=4g",
            "--memory=4 GB",
            "--peer=ON",
            "--devices=host,\r",
            "--tile=16,",
        ):
            run = self.tileblas("run", "-q", *HOSTS, flag, "--strict", "--", *scenario("one_call"))
            self.assertEqual((run.counts(), run.stderr), ({"offloaded": 1}, ""))

    def test_a_bad_value_is_named_once_and_the_program_still_runs(self):
        script = ["sh", "-c", '"$0" one_call && "$0" one_call', CLIENTS / "scenarios"]
        run = self.tileblas("run", "-q", *HOSTS, "--memory", "99999999999G", "--", *script)
        self.assert_one_line(run.stderr, "TILEBLAS_MEMORY=99999999999G", "it takes")
        self.assertEqual(len(run.reports), 2)

    def test_an_installation_whose_path_has_spaces(self):
        command = self.copy_installation("my tools")
        run = self.tileblas(
            "run", *HOSTS, "--report=report-a b.json", "--", *scenario("one_call"), command=command
        )
        self.assertEqual(run.counts(), {"offloaded": 1})


class Doctor(CommandTest):
    def findings(self, *flags, status, **more):
        findings = json.loads(
            self.tileblas("doctor", "--json", *flags, status=status, **more).stdout
        )
        self.assertEqual(findings["ok"], status == 0)
        text = self.tileblas("doctor", *flags, status=status, **more)
        self.assertEqual(text.stderr, "")
        for problem in findings["problems"]:
            self.assertIn(f"Problem: {problem['cause']}\n   Cure: {problem['cure']}\n", text.stdout)
        return findings

    def assert_problem(self, findings, cause, cure):
        self.assertTrue(
            any(cause in p["cause"] and cure in p["cure"] for p in findings["problems"]),
            findings["problems"],
        )

    def test_host_devices_need_no_gpu(self):
        findings = self.findings("--devices=host,host", "--report", 'a "b"\\c.json', status=0)
        self.assertEqual([check["passed"] for check in findings["checks"]], [True] * 3)
        self.assertIn("blas", findings["cpu_blas"])
        self.assertEqual(
            findings["settings"]["TILEBLAS_REPORT"], {"value": 'a "b"\\c.json', "default": False}
        )

    @unittest.skipIf(machine_has_gpu(), "this machine has a driver")
    def test_no_driver(self):
        self.assertIn("driver", str(self.findings(status=1)["problems"]))

    @unittest.skipUnless(machine_has_gpu(), "this machine has no GPU")
    def test_a_real_gpu(self):
        findings = self.findings(status=0)
        self.assertEqual(findings["checks"][0], {"device": "GPU 0", "passed": True})
        self.assertTrue(findings["driver_cuda"] and findings["toolkit"] and findings["gpus"])
        self.assertEqual(findings["cusolver"], "usable")
        self.assert_problem(self.findings(status=1, CUDA_VISIBLE_DEVICES=""), "hides", "unset")

    def test_each_trouble_with_the_driver_has_its_cure(self):
        for error, cause, cure in [
            (34, "stub", "LD_LIBRARY_PATH"),
            (35, "too old", "update"),
            (804, "forward-compatibility", "compat folder"),
            (100, "CUDA_VISIBLE_DEVICES", "unset"),
        ]:
            broken = {"LD_LIBRARY_PATH": CLIENTS / "broken_driver", "BROKEN_DRIVER_ERROR": error}
            findings = self.findings("--strict", status=1, CUDA_VISIBLE_DEVICES="7", **broken)
            self.assert_problem(findings, cause, cure)

    def test_a_missing_module(self):
        command = self.copy_installation("bare", modules=None)
        self.assert_problem(
            self.findings(status=1, command=command), "cuda.so is missing", "toolkit"
        )

    def test_bad_settings(self):
        for flag, cause in [
            ("--tile=big", "TILEBLAS_TILE=big"),
            ("--devices=host,99", "99"),
            ("--trace=no/such/folder.json", "cannot write"),
            ("--cpu-blas=libmissing.so", "libmissing.so"),
        ]:
            self.assert_problem(self.findings("--devices=host", flag, status=1), cause, "")

    @unittest.skipUnless(STRICT_CUDA.exists(), "built without the CUDA toolkit")
    def test_two_gpus_and_their_links(self):
        command = self.copy_installation("two", modules=STRICT_CUDA / "tileblas")
        double = {"command": command, "LD_LIBRARY_PATH": STRICT_CUDA, "STRICT_CUDA_GPUS": 2}
        findings = self.findings(status=0, **double)
        self.assertEqual([gpu["peers"] for gpu in findings["gpus"]], [[1], [0]])
        self.assertEqual(findings["gpus"][1]["memory_bytes"], 256 << 20)
        self.assertEqual(findings["cusolver"], "usable")
        findings = self.findings(status=0, NVIDIA_TF32_OVERRIDE=1, **double)
        self.assertIn("unset NVIDIA_TF32_OVERRIDE", findings["cusolver"])
        findings = self.findings(status=1, STRICT_CUDA_PEERS=2, **double)
        self.assert_problem(findings, "corrupt", "unused")
        self.assertEqual([check["passed"] for check in findings["checks"]], [True, True, False])
