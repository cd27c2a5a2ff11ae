// A HIP program for several GPUs. With an argument, a kernel uses another GPU's memory without having asked for that.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>

#define CHECK(call)                                             \
  if (const hipError_t status = (call); status != hipSuccess) { \
    std::printf("%s: %s\n", #call, hipGetErrorString(status));  \
    std::exit(1);                                               \
  }

__global__ void append_digit(int* number, int digit) { *number = *number * 10 + digit; }

void print(const char* what, const int* number) {
  int value = 0;
  CHECK(hipDeviceSynchronize());
  CHECK(hipMemcpy(&value, number, sizeof value, hipMemcpyDeviceToHost));
  std::printf("%s %d\n", what, value);
}

/// Each GPU takes a copy from the one before, and adds its digit. Returns the last one's.
int* relay(int gpus) {
  int* before = nullptr;
  for (int gpu = 0; gpu < gpus; ++gpu) {
    int* number = nullptr;
    CHECK(hipSetDevice(gpu));
    CHECK(hipMalloc(&number, sizeof(int)));
    CHECK(gpu == 0 ? hipMemset(number, 0, sizeof(int)) : hipMemcpyPeer(number, gpu, before, gpu - 1, sizeof(int)));
    append_digit<<<1, 1>>>(number, gpu + 1);
    CHECK(hipDeviceSynchronize());
    before = number;
  }
  return before;
}

/// hipMemAllocationProp as HIP 6 reads it. The headers of 5.2 have the fields in another order.
struct AllocationProperties {
  hipMemAllocationType type = hipMemAllocationTypePinned;
  hipMemAllocationHandleType handle_type = hipMemHandleTypeNone;
  hipMemLocation location{hipMemLocationTypeDevice, 1};
  uint64_t unused[2]{};
};

/// The memory is the second GPU's, and the first GPU maps it.
void use_virtual_memory() {
  const AllocationProperties wanted;
  const auto* properties = reinterpret_cast<const hipMemAllocationProp*>(&wanted);
  size_t size = 0;
  CHECK(hipMemGetAllocationGranularity(&size, properties, hipMemAllocationGranularityMinimum));
  hipMemGenericAllocationHandle_t memory{};
  void* address = nullptr;
  CHECK(hipMemCreate(&memory, size, properties, 0));
  CHECK(hipMemAddressReserve(&address, size, 0, nullptr, 0));
  CHECK(hipMemMap(address, size, 0, memory, 0));
  for (const int gpu : {0, 1}) {
    const hipMemAccessDesc access{{hipMemLocationTypeDevice, gpu}, hipMemAccessFlagsProtReadWrite};
    CHECK(hipMemSetAccess(address, size, &access, 1));
  }
  append_digit<<<1, 1>>>(static_cast<int*>(address), 6);
  print("mapped", static_cast<int*>(address));
  CHECK(hipMemUnmap(address, size));
  CHECK(hipMemRelease(memory));
}

int main(int count, char**) {
  int gpus = 0;
  CHECK(hipGetDeviceCount(&gpus));
  if (count > 1) {
    int* number = nullptr;
    CHECK(hipMalloc(&number, sizeof(int)));
    CHECK(hipSetDevice(1));
    append_digit<<<1, 1>>>(number, 1);
    return hipDeviceSynchronize();
  }
  int* number = relay(gpus);
  print("relayed", number);

  CHECK(hipSetDevice(0));
  CHECK(hipDeviceEnablePeerAccess(gpus - 1, 0));
  append_digit<<<1, 1>>>(number, 4);
  print("reached", number);

  hipStream_t masked = nullptr;
  const uint32_t one_unit = 2;
  CHECK(hipExtStreamCreateWithCUMask(&masked, 1, &one_unit));
  append_digit<<<1, 1, 0, masked>>>(number, 5);
  print("masked", number);
  use_virtual_memory();
}
