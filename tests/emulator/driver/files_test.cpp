// The simulated files, as shells and their tools see them.
#include "tests/support/sandbox.hpp"

namespace gcnkit::test {
namespace {

class SimulatedFiles : public Sandbox {
 protected:
  std::string shell(const std::string& script, const std::string& options = "") const {
    write("script", script);
    const Outcome outcome = run("LC_ALL=C gcnkit exec " + options + " -- bash -e script");
    EXPECT_EQ(outcome.status, 0) << script;
    EXPECT_EQ(outcome.err, "") << script;
    return outcome.out;
  }
};

TEST_F(SimulatedFiles, AreListed) {
  EXPECT_EQ(shell("ls /dev/dri"), "renderD128\n");
  EXPECT_EQ(shell("ls /sys/class/kfd/kfd/topology/nodes"), "0\n1\n");
  EXPECT_EQ(shell("ls /dev | grep -xE 'dri|kfd|null'"), "dri\nkfd\nnull\n");
  EXPECT_EQ(shell("echo /dev/kf? /sys/class/drm/render*"), "/dev/kfd /sys/class/drm/renderD128\n");
  EXPECT_EQ(shell("find /dev/dri -type c; find /sys/class/kfd/kfd/ -name gpu_id | wc -l"), "/dev/dri/renderD128\n2\n");
  EXPECT_THAT(shell("ls -l /dev/kfd /dev/dri/"), testing::ContainsRegex("crw-rw-rw- .* 226, +128 .* renderD128"));
}

TEST_F(SimulatedFiles, HaveLinksAsSysfsDoes) {
  EXPECT_EQ(shell("cat /sys/class/drm/renderD128/device/{vendor,device}", "-mcpu=gfx90a"), "0x1002\n0x740f\n");
  EXPECT_EQ(shell("readlink /sys/dev/char/226:128/device/subsystem"), "../../../bus/pci\n");
  EXPECT_EQ(shell("realpath /sys/class/kfd/kfd/topology"), "/sys/devices/virtual/kfd/kfd/topology\n");
  EXPECT_EQ(shell("stat -c %F /sys/class/kfd/kfd /sys/class/kfd/kfd/"), "symbolic link\ndirectory\n");
}

TEST_F(SimulatedFiles, AreFoundByAnySpelling) {
  EXPECT_EQ(shell("cd /sys/class/kfd/kfd/topology; cat nodes/0/gpu_id; /bin/pwd"),
            "0\n/sys/devices/virtual/kfd/kfd/topology\n");
  shell("cd /dev; test -c kfd; test -c //dev/./dri/../kfd; cd dri; test -c ../null; : <>renderD128");
}

TEST_F(SimulatedFiles, ShowEachGpu) {
  EXPECT_EQ(shell("ls /dev/dri; echo /sys/dev/char/226:*", "--gpus 2"),
            "renderD128\nrenderD129\n/sys/dev/char/226:128 /sys/dev/char/226:129\n");
  EXPECT_EQ(
      shell("stat -c %t:%T /dev/dri/renderD130; basename $(realpath /sys/class/drm/renderD130/device)", "--gpus 3"),
      "e2:82\n0000:05:00.0\n");
  EXPECT_EQ(shell("grep -h node_to /sys/class/kfd/kfd/topology/nodes/2/*_links/*/properties", "--gpus 3"),
            "node_to 0\nnode_to 1\nnode_to 3\n");
}

TEST_F(SimulatedFiles, AreSeenFromPython) {
  write("look.py", R"(
import glob, os, pathlib, stat
print(sorted(os.listdir("/dev/dri")), stat.S_ISCHR(os.fstat(os.open("/dev/kfd", os.O_RDWR)).st_mode))
print(len(glob.glob("/sys/class/kfd/kfd/topology/nodes/*/gpu_id")))
block = pathlib.Path("/sys/class/drm/renderD129/device/ip_discovery/die/0/GC/0")
print([int((block / part).read_text()) for part in ("major", "minor", "revision")])
)");
  EXPECT_EQ(shell("python3 look.py", "--gpus 2 -mcpu=gfx942"), "['renderD128', 'renderD129'] True\n3\n[9, 4, 3]\n");
}

TEST_F(SimulatedFiles, CannotBeChanged) {
  expect_failure("gcnkit exec -- sh -c 'echo 1 >/sys/module/amdgpu/refcnt'", 2, "Permission denied");
  expect_failure("gcnkit exec -- sh -c 'echo 1 >/dev/dri/new'", 2, "Permission denied");
}

TEST_F(SimulatedFiles, ComeBackAfterACleanUp) {
  const std::string chip_of_its_own = "--memory 4321";
  shell("cd /sys/class/drm/renderD128/device; rm -f mem_info_vram_total subsystem", chip_of_its_own);
  EXPECT_EQ(shell("cd /sys/class/drm/renderD128/device; test -L subsystem; cat mem_info_vram_total", chip_of_its_own),
            "4530896896\n");
}

TEST_F(SimulatedFiles, FollowTheChipAndTheInjectedFault) {
  shell("test -e /dev/dri -a ! -e /dev/kfd", "-mcpu=tahiti");
  EXPECT_EQ(shell("ls /dev | grep -xE 'dri|kfd|null'", "--inject no-driver"), "null\n");
  shell("test -c /dev/kfd -a ! -w /dev/kfd", "--inject no-permission");
}

}  // namespace
}  // namespace gcnkit::test
