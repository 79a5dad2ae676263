"""The timeline that TILEBLAS_TRACE writes."""

import json
import unittest
from collections import defaultdict
from itertools import pairwise

from harness import BUILD, CLIENTS, FORCED, ProcessTest, machine_has_gpu, python, scenario

STRICT_CUDA = BUILD / "strict_cuda"


class Trace(ProcessTest):
    def lanes(self):
        """The bars of each device's lanes, in the order of time."""
        (file,) = self.folder.glob("my trace [0-9]*.json")
        events = json.loads(file.read_text())["traceEvents"]
        names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
        lanes = defaultdict(list)
        for event in sorted((e for e in events if e["ph"] == "X"), key=lambda e: e["ts"]):
            lanes[event["pid"], names.get(event["tid"], "calls")].append(event)
        return lanes

    def check(self, settings, **more):
        run = self.launch(
            scenario("three_calls"), FORCED | settings, TILEBLAS_TRACE="my trace %p.json", **more
        )
        self.assertEqual((run.counts(), run.stderr), ({"offloaded": 3}, ""))
        lanes = self.lanes()
        calls = lanes.pop((1, "calls"))
        self.assertEqual([call["args"] for call in calls], [{"m": 70, "n": 70, "k": 70}] * 3)

        def bars(name):
            return [
                bar for (_, lane), all_bars in lanes.items() if name in lane for bar in all_bars
            ]

        self.assertEqual({bar["name"] for bar in bars("kernels")}, {"dgemm"})
        self.assertGreaterEqual(len(bars("kernels")), 3 * 5**3)
        for name, field in [
            ("uploads", "bytes_up"),
            ("downloads", "bytes_down"),
            ("peer", "bytes_peer"),
        ]:
            reported = sum(device[field] for device in run.report["devices"])
            # Work that was given up may end unseen.
            self.assertGreater(sum(bar["args"]["bytes"] for bar in bars(name)), 0.8 * reported)

        slack = 5  # Microseconds, for a GPU's clock.
        for all_bars in lanes.values():
            self.assertGreater(all_bars[0]["ts"], calls[0]["ts"])
            self.assertLess(all_bars[-1]["ts"], calls[-1]["ts"] + calls[-1]["dur"] + 1e5)
            for first, second in pairwise(all_bars):
                self.assertLessEqual(first["ts"], first["ts"] + first["dur"])
                self.assertLessEqual(first["ts"] + first["dur"], second["ts"] + slack)

    def test_calls_from_many_threads_do_not_overlap_on_a_lane(self):
        run = self.launch(scenario("many_threads"), FORCED, TILEBLAS_TRACE="trace")
        lanes = defaultdict(list)
        for event in json.loads((self.folder / "trace").read_text())["traceEvents"]:
            if event["ph"] == "X" and event["pid"] == 1:
                lanes[event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
        self.assertEqual(sum(map(len, lanes.values())), run.counts()["offloaded"])
        for bars in lanes.values():
            for (_, end), (start, _) in pairwise(sorted(bars)):
                self.assertLessEqual(end, start + 0.01)

    def test_host_devices(self):
        self.check({})

    @unittest.skipUnless(STRICT_CUDA.exists(), "built without the CUDA toolkit")
    def test_the_cuda_double(self):
        double = {"TILEBLAS_DEVICES": "0,1", "LD_LIBRARY_PATH": STRICT_CUDA}
        self.check(double, preload=STRICT_CUDA / "libtileblas.so.0")

    @unittest.skipUnless(machine_has_gpu(), "this machine has no GPU")
    def test_a_real_gpu(self):
        self.check({"TILEBLAS_DEVICES": "0,0"})

    def test_a_factorisations_panels_have_a_lane_of_their_own(self):
        settings = FORCED | {"TILEBLAS_DEVICES": "host", "TILEBLAS_TRACE": "my trace %p.json"}
        self.launch([CLIENTS / "square_dgesv", 150], settings)
        names = {lane: {bar["name"] for bar in bars} for (_, lane), bars in self.lanes().items()}
        self.assertEqual(names["calls"], {"dgesv"})
        self.assertEqual([lane for lane in names if "dgetrf" in names[lane]], ["urgent kernels"])
        # Which of the ordinary lanes get work depends on timing.
        self.assertTrue(any("dgemm" in names[lane] for lane in names if lane.startswith("kernels")))

    def test_a_forked_child_gets_a_file_of_its_own(self):
        self.launch(scenario("forks"), FORCED, TILEBLAS_TRACE="trace.json")
        timelines = [json.loads(file.read_text()) for file in self.folder.glob("trace.json*")]
        calls = [sum(e["pid"] == 1 and e["ph"] == "X" for e in t["traceEvents"]) for t in timelines]
        self.assertCountEqual(calls, [2, 1])

    def test_the_file_is_whole_even_if_the_program_never_exits_properly(self):
        source = """
import os
from ctypes import CDLL, byref, c_float, c_int
one, x = byref(c_int(1)), byref(c_float(2))
CDLL(None).ssyrk_(b"U", b"N", one, one, x, x, one, x, byref(c_float()), one)
os._exit(0)
"""
        self.launch(python(source), FORCED, TILEBLAS_TRACE="my trace %p.json")
        self.assertEqual(self.lanes()[2, "kernels 1"][0]["name"], "ssyrk")
