// Usage: vulkan_host SHADER.spv [GPU]
//
// It takes the long way round, so as to use much of the driver. One queue uploads the values, and runs the first
// workgroup with an indirect dispatch. Another was told earlier to wait for that on a timeline; it runs the other
// workgroups from a base, and downloads the results.
#include <vulkan/vulkan.h>

#include <vector>

#include "tests/emulator/driver/mesa/host.hpp"

#define MUST(call) demand((call) == VK_SUCCESS, #call)

namespace gcnkit::test {
namespace {

/// RADV's first family of queues is the graphics ring, and its second the compute rings.
constexpr std::array<uint32_t, 2> families{0, 1};

struct Buffer {
  VkBuffer handle = nullptr;
  VkDeviceMemory memory = nullptr;
};

VkPhysicalDevice find_gpu(size_t index) {
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
  VkInstance instance = nullptr;
  MUST(vkCreateInstance(&info, nullptr, &instance));
  uint32_t count = 0;
  MUST(vkEnumeratePhysicalDevices(instance, &count, nullptr));
  demand(index < count, "there is no such GPU");
  std::vector<VkPhysicalDevice> gpus(count);
  MUST(vkEnumeratePhysicalDevices(instance, &count, gpus.data()));
  return gpus[index];
}

class Host {
 public:
  explicit Host(VkPhysicalDevice gpu) {
    vkGetPhysicalDeviceMemoryProperties(gpu, &memories_);
    const float priority = 1;
    std::vector<VkDeviceQueueCreateInfo> queues;
    for (const uint32_t family : families) {
      queues.push_back({VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, nullptr, 0, family, 1, &priority});
    }
    const VkPhysicalDeviceVulkan12Features features{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                                    .timelineSemaphore = VK_TRUE};
    const VkDeviceCreateInfo info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &features, 0, families.size(), queues.data()};
    MUST(vkCreateDevice(gpu, &info, nullptr, &device_));

    const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                         .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    const VkSemaphoreCreateInfo semaphore{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type};
    MUST(vkCreateSemaphore(device_, &semaphore, nullptr, &timeline_));
  }

  void run(const std::string& spirv) {
    const Buffer staging = create_buffer(VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    const Buffer data = create_buffer(VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    const Buffer arguments = create_buffer(VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
    void* mapped = nullptr;
    MUST(vkMapMemory(device_, staging.memory, 0, VK_WHOLE_SIZE, 0, &mapped));
    const Values* values = new (mapped) Values;
    create_set(data);
    create_pipeline(spirv);

    VkCommandBuffer first = begin(families[0]);
    const VkBufferCopy inputs{0, 0, sizeof values->in};
    const VkDispatchIndirectCommand one_group{1, 1, 1};
    vkCmdCopyBuffer(first, staging.handle, data.handle, 1, &inputs);
    vkCmdFillBuffer(first, data.handle, sizeof values->in, VK_WHOLE_SIZE, 7);
    vkCmdUpdateBuffer(first, arguments.handle, 0, sizeof one_group, &one_group);
    order(first);
    vkCmdDispatchIndirect(first, arguments.handle, 0);

    VkCommandBuffer second = begin(families[1]);
    const VkBufferCopy results{sizeof values->in, sizeof values->in, sizeof values->out};
    vkCmdDispatchBase(second, 1, 0, 0, group_count - 1, 1, 1);
    order(second);
    vkCmdCopyBuffer(second, data.handle, staging.handle, 1, &results);
    order(second);

    submit(families[1], second, 1);
    submit(families[0], first, 0);
    const uint64_t done = 2;
    const VkSemaphoreWaitInfo wait{VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &timeline_, &done};
    MUST(vkWaitSemaphores(device_, &wait, UINT64_MAX));
    values->print();
    MUST(vkDeviceWaitIdle(device_));
  }

 private:
  Buffer create_buffer(VkMemoryPropertyFlags wanted) const {
    const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = sizeof(Values),
                                  .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                                           VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT,
                                  .sharingMode = VK_SHARING_MODE_CONCURRENT,
                                  .queueFamilyIndexCount = families.size(),
                                  .pQueueFamilyIndices = families.data()};
    Buffer buffer;
    MUST(vkCreateBuffer(device_, &info, nullptr, &buffer.handle));
    VkMemoryRequirements needs{};
    vkGetBufferMemoryRequirements(device_, buffer.handle, &needs);
    uint32_t type = 0;
    while ((memories_.memoryTypes[type].propertyFlags & wanted) != wanted) ++type;
    const VkMemoryAllocateInfo allocation{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, nullptr, needs.size, type};
    MUST(vkAllocateMemory(device_, &allocation, nullptr, &buffer.memory));
    MUST(vkBindBufferMemory(device_, buffer.handle, buffer.memory, 0));
    return buffer;
  }

  /// The second binding is an image, which is never given, since a shader that has one is refused.
  void create_set(const Buffer& data) {
    const std::array<VkDescriptorSetLayoutBinding, 2> bindings{
        {{0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT},
         {1, VK_DESCRIPTOR_TYPE_STORAGE_IMAGE, 1, VK_SHADER_STAGE_COMPUTE_BIT}}};
    const VkDescriptorSetLayoutCreateInfo layout_info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0,
                                                      bindings.size(), bindings.data()};
    VkDescriptorSetLayout layout = nullptr;
    MUST(vkCreateDescriptorSetLayout(device_, &layout_info, nullptr, &layout));
    const VkPipelineLayoutCreateInfo of_pipeline{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 1, &layout};
    MUST(vkCreatePipelineLayout(device_, &of_pipeline, nullptr, &layout_));

    const std::array<VkDescriptorPoolSize, 2> sizes{{{bindings[0].descriptorType, 1}, {bindings[1].descriptorType, 1}}};
    const VkDescriptorPoolCreateInfo pool_info{
        VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1, sizes.size(), sizes.data()};
    VkDescriptorPool pool = nullptr;
    MUST(vkCreateDescriptorPool(device_, &pool_info, nullptr, &pool));
    const VkDescriptorSetAllocateInfo set_info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, pool, 1,
                                               &layout};
    MUST(vkAllocateDescriptorSets(device_, &set_info, &set_));
    const VkDescriptorBufferInfo whole{data.handle, 0, VK_WHOLE_SIZE};
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = set_,
                                     .descriptorCount = 1,
                                     .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                     .pBufferInfo = &whole};
    vkUpdateDescriptorSets(device_, 1, &write, 0, nullptr);
  }

  void create_pipeline(const std::string& spirv) {
    const VkShaderModuleCreateInfo code{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, spirv.size(),
                                        reinterpret_cast<const uint32_t*>(spirv.data())};
    VkShaderModule shader = nullptr;
    MUST(vkCreateShaderModule(device_, &code, nullptr, &shader));
    const VkComputePipelineCreateInfo info{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                           .flags = VK_PIPELINE_CREATE_DISPATCH_BASE_BIT,
                                           .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                     .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                     .module = shader,
                                                     .pName = "main"},
                                           .layout = layout_};
    MUST(vkCreateComputePipelines(device_, nullptr, 1, &info, nullptr, &pipeline_));
  }

  VkCommandBuffer begin(uint32_t family) const {
    const VkCommandPoolCreateInfo pool_info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, 0, family};
    VkCommandPool pool = nullptr;
    MUST(vkCreateCommandPool(device_, &pool_info, nullptr, &pool));
    const VkCommandBufferAllocateInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool,
                                           VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    VkCommandBuffer commands = nullptr;
    MUST(vkAllocateCommandBuffers(device_, &info, &commands));
    const VkCommandBufferBeginInfo start{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    MUST(vkBeginCommandBuffer(commands, &start));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_);
    vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_, 0, 1, &set_, 0, nullptr);
    return commands;
  }

  static void order(VkCommandBuffer commands) {
    const VkMemoryBarrier all{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_MEMORY_WRITE_BIT,
                              VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                         VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &all, 0, nullptr, 0,
                         nullptr);
  }

  /// The commands wait until the timeline is at `after`, and then move it on by one.
  void submit(uint32_t family, VkCommandBuffer commands, uint64_t after) const {
    MUST(vkEndCommandBuffer(commands));
    const uint64_t next = after + 1;
    const VkTimelineSemaphoreSubmitInfo points{
        VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, 1, &after, 1, &next};
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const VkSubmitInfo info{VK_STRUCTURE_TYPE_SUBMIT_INFO, &points, 1, &timeline_, &stage, 1, &commands, 1, &timeline_};
    VkQueue queue = nullptr;
    vkGetDeviceQueue(device_, family, 0, &queue);
    MUST(vkQueueSubmit(queue, 1, &info, nullptr));
  }

  VkPhysicalDeviceMemoryProperties memories_{};
  VkDevice device_ = nullptr;
  VkSemaphore timeline_ = nullptr;
  VkPipelineLayout layout_ = nullptr;
  VkDescriptorSet set_ = nullptr;
  VkPipeline pipeline_ = nullptr;
};

}  // namespace
}  // namespace gcnkit::test

int main(int count, char** arguments) {
  using namespace gcnkit::test;
  demand(count >= 2, "a shader is needed");
  Host(find_gpu(count > 2 ? std::stoul(arguments[2]) : 0)).run(contents_of(arguments[1]));
}
