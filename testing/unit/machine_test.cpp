// What the library makes of the machine that it finds itself on.
#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <map>
#include <numeric>
#include <thread>

#include "bench/cards.hpp"
#include "frontend/machine/device_selection.hpp"
#include "frontend/machine/host_memory.hpp"
#include "frontend/machine/process_cores.hpp"
#include "runtime/devices/cuda/versions.hpp"

namespace tileblas::test {
namespace {

class Cgroups : public ::testing::Test {
 protected:
  ~Cgroups() override { std::filesystem::remove_all(root_); }

  void write(const std::filesystem::path& file, const char* text) const {
    std::filesystem::create_directories((root_ / file).parent_path());
    std::ofstream(root_ / file) << text;
  }

  std::filesystem::path root_ = concat(::testing::TempDir(), "/tileblas-cgroups-", getpid());
};

TEST_F(Cgroups, TheTightestAncestorCounts) {
  write("proc/self/cgroup", "0::/job/step\n");
  write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  EXPECT_EQ(cgroup_quota(root_), std::nullopt);
  write("sys/fs/cgroup/cpu.max", "800000 100000\n");
  write("sys/fs/cgroup/job/cpu.max", "250000 100000\n");
  EXPECT_EQ(cgroup_quota(root_), 3);
}

TEST_F(Cgroups, VersionOne) {
  write("proc/self/cgroup", "5:memory:/job\n4:cpu,cpuacct:/job\n");
  write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
  write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cgroup_quota(root_), std::nullopt);
  write("sys/fs/cgroup/cpu,cpuacct/job/cpu.cfs_quota_us", "200000\n");
  EXPECT_EQ(cgroup_quota(root_), 2);
}

TEST_F(Cgroups, MemoryIsLeftWithinTheMachineAndEveryLimit) {
  write("proc/meminfo", "MemTotal: 900 kB\nMemAvailable: 800 kB\n");
  write("proc/self/cgroup", "0::/job/step\n5:memory:/old\n");
  write("sys/fs/cgroup/job/step/memory.max", "max\n");
  EXPECT_EQ(host_bytes_left(root_), 800 * 1024);
  write("sys/fs/cgroup/job/memory.max", "50000\n");
  write("sys/fs/cgroup/job/memory.stat", "anon 20000\nfile 25000\n");
  EXPECT_EQ(host_bytes_left(root_), 30000);
  write("sys/fs/cgroup/memory/old/memory.limit_in_bytes", "9000\n");
  write("sys/fs/cgroup/memory/old/memory.stat", "rss 1\ntotal_rss 2000\n");
  EXPECT_EQ(host_bytes_left(root_), 7000);
}

TEST(Cores, AThreadThatIsBoundDoesNotHideTheOthersCores) {
  const Cores all = allowed_cores();
  std::jthread([&] {
    const RunOn bound({all.front()});
    EXPECT_EQ(sched_getcpu(), all.front());
    EXPECT_EQ(allowed_cores(), all);
  }).join();
}

Machine machine_with(int gpus, int cores) {
  Machine machine{.cuda = {.pci_addresses = std::vector<std::string>(gpus)},
                  .allowed = Cores(cores),
                  .cores = cores};
  std::iota(machine.allowed.begin(), machine.allowed.end(), 0);
  return machine;
}

std::vector<int> staging_threads(const Settings& settings, int gpus, int cores) {
  std::vector<int> threads;
  for (const DeviceSpec& spec : select_devices(settings, machine_with(gpus, cores))) {
    threads.push_back(spec.staging_threads);
  }
  return threads;
}

TEST(DeviceSelection, TheGpusDivideTheCores) {
  EXPECT_EQ(staging_threads({}, 1, 16), std::vector{14});
  EXPECT_EQ(staging_threads({}, 1, 128), std::vector{16});
  EXPECT_EQ(staging_threads({}, 4, 16), (std::vector{3, 3, 4, 4}));
  EXPECT_EQ(staging_threads({}, 8, 128), std::vector(8, 5));
  EXPECT_EQ(staging_threads({}, 2, 1), (std::vector{1, 1}));
  EXPECT_EQ(staging_threads({.devices = {{0, host_device}}}, 2, 16), (std::vector{14, 1}));
  EXPECT_EQ(staging_threads({.threads = 5}, 1, 2), std::vector{5});
  EXPECT_EQ(staging_threads({.threads = 100000}, 1, 2), std::vector{64});
  EXPECT_EQ(staging_threads({}, 0, 16), std::vector<int>{});
}

TEST(DeviceSelection, ThreadsStayNearTheirGpuAndWithinTheProcess) {
  Machine machine = machine_with(2, 8);
  machine.near_gpu = {{0, 1, 2, 3}, {4, 5, 6, 7}};
  const auto placement = [&](const Cores& allowed, const Settings& settings = {}) {
    machine.allowed = allowed;
    machine.cores = static_cast<int>(allowed.size());
    std::vector<Cores> cores;
    for (const DeviceSpec& spec : select_devices(settings, machine)) cores.push_back(spec.cores);
    return cores;
  };
  EXPECT_EQ(placement({0, 1, 2, 3, 4, 5, 6, 7}), machine.near_gpu);
  EXPECT_EQ(placement({2, 3, 4, 5}), (std::vector<Cores>{{2, 3}, {4, 5}}));
  EXPECT_EQ(placement({0, 1}), (std::vector<Cores>{{0, 1}, {0, 1}}));
  EXPECT_EQ(placement({3, 4, 5, 6, 7}, {.devices = {{0}}}), (std::vector<Cores>{{3, 4, 5, 6, 7}}));
}

TEST(DeviceSelection, RoutingCountsOnEmulationOnlyWhereEveryCardCan) {
  CudaModule cuda{};
  cuda.model = [](int ordinal) {
    CardModel card = bench::rtx_4090;
    card.can_emulate = ordinal == 0;
    return Result<CardModel>{{}, card};
  };
  Machine machine = machine_with(2, 8);
  machine.cuda.module = &cuda;
  const auto gain = [&](const Settings& settings) {
    const DeviceSpec first = select_devices(settings, machine).front();
    return first.peak_flops[1] / first.card.flops[1];
  };
  EXPECT_GT(gain({.devices = {{0}}}), 5);
  EXPECT_GT(gain({.devices = {{0, host_device}}}), 5);
  EXPECT_EQ(gain({.devices = {{0, 1}}}), 1);
  EXPECT_EQ(gain({.devices = {{0}}, .math = Math::native}), 1);
}

LocalRank rank_in(std::map<std::string_view, std::string_view> environment) {
  const LocalRank found = find_local_rank([&](std::string_view name) { return environment[name]; });
  return {found.rank, found.count, found.has_own_gpus};
}

TEST(LocalRank, EachLauncherIsUnderstood) {
  EXPECT_EQ(rank_in({}), (LocalRank{0, 1}));
  for (const auto& [rank, count] :
       {std::pair{"OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
        {"MPI_LOCALRANKID", "MPI_LOCALNRANKS"},
        {"MV2_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_SIZE"},
        {"MVP_COMM_WORLD_LOCAL_RANK", "MVP_COMM_WORLD_LOCAL_SIZE"},
        {"LOCAL_RANK", "LOCAL_WORLD_SIZE"},
        {"PALS_LOCAL_RANKID", "PALS_LOCAL_SIZE"}}) {
    EXPECT_EQ(rank_in({{rank, "2"}, {count, "6"}, {"SLURM_LOCALID", "1"}}), (LocalRank{2, 6}));
    EXPECT_EQ(rank_in({{rank, "two"}, {count, "6"}}), (LocalRank{0, 1}));
  }
}

TEST(LocalRank, Slurm) {
  const auto on_node = [](std::string_view node) {
    return rank_in(
        {{"SLURM_LOCALID", "1"}, {"SLURM_NODEID", node}, {"SLURM_STEP_TASKS_PER_NODE", "4(x2),3"}});
  };
  EXPECT_EQ(on_node("1"), (LocalRank{1, 4}));
  EXPECT_EQ(on_node("2"), (LocalRank{1, 3}));
  EXPECT_EQ(on_node("3"), (LocalRank{1, 0}));
  // A batch script, not a rank.
  EXPECT_EQ(rank_in({{"SLURM_LOCALID", "0"}, {"SLURM_TASKS_PER_NODE", "4"}}), (LocalRank{0, 1}));
}

TEST(LocalRank, FluxAndNestedLaunchers) {
  EXPECT_EQ(
      rank_in({{"FLUX_TASK_LOCAL_ID", "3"}, {"FLUX_JOB_SIZE", "8"}, {"FLUX_JOB_NNODES", "2"}}),
      (LocalRank{3, 4}));
  EXPECT_EQ(
      rank_in(
          {{"LOCAL_RANK", "2"}, {"LOCAL_WORLD_SIZE", "4"}, {"OMPI_COMM_WORLD_LOCAL_RANK", "0"}}),
      (LocalRank{2, 4}));
  EXPECT_EQ(
      rank_in({{"LOCAL_RANK", "1"}, {"SLURM_LOCALID", "1"}, {"SLURM_STEP_TASKS_PER_NODE", "4"}}),
      (LocalRank{1, 4}));
}

TEST(LocalRank, SlurmMayHaveDividedTheGpusOrLeftOneTask) {
  const auto with = [](std::string_view name, std::string_view value) {
    return rank_in({{"SLURM_LOCALID", "0"}, {"SLURM_STEP_TASKS_PER_NODE", "4"}, {name, value}});
  };
  EXPECT_EQ(with("SLURM_GPUS_PER_TASK", "2"), (LocalRank{0, 4, true}));
  EXPECT_EQ(with("SLURM_TRES_PER_TASK", "cpu=8,gres/gpu=2"), (LocalRank{0, 4, true}));
  EXPECT_EQ(with("SLURM_TRES_PER_TASK", "cpu=8"), (LocalRank{0, 4, false}));
  EXPECT_EQ(with("SLURM_PTY_PORT", "40000"), (LocalRank{0, 1}));
}

TEST(LocalRank, BoundRanksTakeNearGpusAndLeaveNoneIdle) {
  constexpr int socket_cores = 32;
  const auto run_of = [](int first, int count) {
    Cores cores(count);
    std::iota(cores.begin(), cores.end(), first);
    return cores;
  };
  for (const int gpus : {2, 4, 8}) {
    // The first GPUs are on the second socket.
    std::vector<Cores> near(gpus / 2, run_of(socket_cores, socket_cores));
    near.resize(gpus, run_of(0, socket_cores));
    for (const int ranks : {2, 4, 8, 16}) {
      for (int mapping = 0; mapping < 6; ++mapping) {
        const bool is_dealt = mapping % 2 == 0;
        // A rank that has cores of its own needs no word from its launcher.
        const int width = mapping < 2 ? socket_cores : 2 * socket_cores / ranks;
        const bool is_said_to_be_dealt = mapping < 4 ? is_dealt : !is_dealt;
        std::vector<int> users(gpus);
        for (int rank = 0; rank < ranks; ++rank) {
          const int socket = is_dealt ? rank % 2 : rank / (ranks / 2);
          const int place = is_dealt ? rank / 2 : rank % (ranks / 2);
          const Cores own = run_of(socket * socket_cores + place * width % socket_cores, width);
          const GpuShare share =
              share_of_gpus({rank, ranks, false, is_said_to_be_dealt}, near, own);
          EXPECT_EQ(share.sharers, std::max(1, ranks / gpus));
          for (const int gpu : share.ordinals) {
            EXPECT_EQ(near[gpu].front(), socket * socket_cores);
            ++users[gpu];
          }
        }
        EXPECT_EQ(users, std::vector(gpus, std::max(1, ranks / gpus))) << ranks << ' ' << mapping;
      }
    }
    EXPECT_EQ(std::ssize(share_of_gpus({0, 1}, near, {0}).ordinals), gpus) << "a lone rank";
  }
}

TEST(LocalRank, RanksThatShareCoresDivideThem) {
  const int all = cores_of_job();
  EXPECT_EQ(survey_machine({.local_rank = {0, 1}}, {}, {}).cores, usable_cores());
  EXPECT_EQ(survey_machine({.local_rank = {1, 2}}, {}, {}).cores,
            std::clamp(all / 2, 1, usable_cores()));
  std::jthread([&] {
    const RunOn bound({allowed_cores().front()});
    EXPECT_EQ(cores_of_job(), all);
  }).join();
}

TEST(LocalRank, EveryGpuIsUsedAndEveryRankKnowsItsSharers) {
  for (int gpus = 1; gpus <= 8; ++gpus) {
    for (int ranks = 1; ranks <= 33; ++ranks) {
      std::vector<std::vector<int>> claims(gpus);
      for (int rank = 0; rank < ranks; ++rank) {
        const GpuShare share = share_of_gpus({rank, ranks}, gpus);
        for (const int gpu : share.ordinals) claims.at(gpu).push_back(share.sharers);
      }
      for (const std::vector<int>& sharers : claims) {
        ASSERT_GE(std::ssize(sharers), std::max(1, ranks / gpus));
        ASSERT_EQ(sharers, std::vector(sharers.size(), static_cast<int>(sharers.size())));
      }
    }
  }
  EXPECT_EQ(share_of_gpus({5, 0}, 4).ordinals, std::vector{1});
}

TEST(CudaVersions, TheLibrariesSuitTheDriverAndTheCards) {
  using Numbers = std::vector<int>;
  const auto for_the_wheel = [](int driver, const Numbers& capabilities) {
    return cuda::suitable_majors(12090, driver, capabilities);
  };
  EXPECT_EQ(for_the_wheel(13000, {90}), (Numbers{13, 12}));
  EXPECT_EQ(for_the_wheel(14000, {120}), (Numbers{13, 12}));
  EXPECT_EQ(for_the_wheel(0, {}), (Numbers{13, 12}));
  EXPECT_EQ(for_the_wheel(12020, {90}), Numbers{12});
  EXPECT_EQ(for_the_wheel(13000, {61, 70}), Numbers{12});
  EXPECT_EQ(for_the_wheel(13000, {90, 61}), (Numbers{12, 13}));
  EXPECT_EQ(cuda::suitable_majors(11080, 11080, Numbers{70}), Numbers{11});
}

}  // namespace
}  // namespace tileblas::test
