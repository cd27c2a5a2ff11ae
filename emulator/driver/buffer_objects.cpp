#include "emulator/driver/buffer_objects.hpp"

#include <algorithm>
#include <cerrno>

#include <fmt/core.h>

#include "asm/support/bytes.hpp"
#include "emulator/driver/system.hpp"

namespace gcnkit::sim {
namespace {

// Linux 6.1 has these flags, and Debian 12's header does not.
constexpr uint64_t create_discardable = 1 << 12;
constexpr uint32_t page_noalloc = 1 << 9;

constexpr uint64_t create_flags = AMDGPU_GEM_CREATE_CPU_ACCESS_REQUIRED | AMDGPU_GEM_CREATE_NO_CPU_ACCESS |
                                  AMDGPU_GEM_CREATE_CPU_GTT_USWC | AMDGPU_GEM_CREATE_VRAM_CLEARED |
                                  AMDGPU_GEM_CREATE_VM_ALWAYS_VALID | AMDGPU_GEM_CREATE_EXPLICIT_SYNC |
                                  create_discardable;
constexpr uint32_t mapping_flags = AMDGPU_VM_DELAY_UPDATE | AMDGPU_VM_PAGE_READABLE | AMDGPU_VM_PAGE_WRITEABLE |
                                   AMDGPU_VM_PAGE_EXECUTABLE | AMDGPU_VM_MTYPE_MASK | page_noalloc;

}  // namespace

void BufferObjects::create(drm_amdgpu_gem_create& arguments) {
  const drm_amdgpu_gem_create_in request = arguments.in;
  require((request.domain_flags & ~create_flags) == 0 && (request.domains & ~AMDGPU_GEM_DOMAIN_MASK) == 0 &&
              request.bo_size != 0,
          EINVAL);
  Object object;
  if ((request.domains & (AMDGPU_GEM_DOMAIN_GDS | AMDGPU_GEM_DOMAIN_OA)) != 0) refuse_unknown("GDS or OA memory");
  if ((request.domains & AMDGPU_GEM_DOMAIN_GWS) != 0) {
    require(request.domains == AMDGPU_GEM_DOMAIN_GWS && (request.domain_flags & AMDGPU_GEM_CREATE_VM_ALWAYS_VALID) == 0,
            EINVAL);
    object.gws_count = request.bo_size;
  } else {
    using Kind = PhysicalMemory::Kind;
    object.cpu_access = (request.domain_flags & AMDGPU_GEM_CREATE_NO_CPU_ACCESS) == 0;
    const Kind vram = object.cpu_access ? Kind::visible_vram : Kind::hidden_vram;
    object.pages = gpu_.memory.allocate((request.domains & AMDGPU_GEM_DOMAIN_VRAM) != 0 ? vram : Kind::system,
                                        align_up(request.bo_size, page_size));
  }
  objects_[next_handle_] = object;
  arguments.out = {.handle = next_handle_++};
}

void BufferObjects::close(drm_gem_close& arguments) {
  for (const uint64_t address : lookup(objects_, arguments.handle, EINVAL).mappings) address_space_.unmap(address);
  objects_.erase(arguments.handle);
  gpu_.dma_bufs.forget_closed();
}

void BufferObjects::get_map_offset(drm_amdgpu_gem_mmap& arguments) {
  const Object& object = lookup(objects_, arguments.in.handle, ENOENT);
  require(object.cpu_access, EPERM);
  arguments.out.addr_ptr = *object.pages->file_offset;
}

void BufferObjects::change_mapping(drm_amdgpu_gem_va& arguments) {
  const uint64_t address = arguments.va_address;
  const uint64_t size = arguments.map_size;
  const uint64_t end = gpu_.model.address_space_bytes() - Model::reserved_addresses;
  require(address >= Model::reserved_addresses && address < end && size <= end - address &&
              (arguments.flags & ~mapping_flags) == 0,
          EINVAL);
  Object& object = lookup(objects_, arguments.handle, ENOENT);
  if (arguments.operation == AMDGPU_VA_OP_UNMAP) {
    require(std::erase(object.mappings, address) != 0, ENOENT);
    return address_space_.unmap(address);
  }
  if (arguments.operation != AMDGPU_VA_OP_MAP) refuse_unknown(fmt::format("GEM_VA operation {}", arguments.operation));
  const uint64_t offset = arguments.offset_in_bo;
  require(object.pages && size != 0 && (address | size | offset) % page_size == 0 && offset <= object.pages->size &&
              size <= object.pages->size - offset,
          EINVAL);
  address_space_.map(
      {address, size, object.pages->host + offset, (arguments.flags & AMDGPU_VM_PAGE_WRITEABLE) != 0, object.pages});
  object.mappings.push_back(address);
}

void BufferObjects::change_list(drm_amdgpu_bo_list& arguments) {
  const drm_amdgpu_bo_list_in request = arguments.in;
  if (request.operation == AMDGPU_BO_LIST_OP_CREATE) {
    gws_of_lists_.emplace(next_handle_, gws_in(request));
    arguments.out = {.list_handle = next_handle_++};
  } else if (request.operation == AMDGPU_BO_LIST_OP_UPDATE) {
    lookup(gws_of_lists_, request.list_handle, ENOENT) = gws_in(request);
  } else {
    require(request.operation == AMDGPU_BO_LIST_OP_DESTROY, EINVAL);
    gws_of_lists_.erase(request.list_handle);
  }
}

void BufferObjects::export_dma_buf(drm_prime_handle& arguments) {
  const Object& object = lookup(objects_, arguments.handle, ENOENT);
  require(object.pages != nullptr, EPERM);
  arguments.fd = gpu_.dma_bufs.export_pages(object.pages, arguments.flags);
}

/// A buffer has one handle, however often it is imported.
void BufferObjects::import_dma_buf(drm_prime_handle& arguments) {
  const auto pages = gpu_.dma_bufs.import_pages(arguments.fd);
  const auto known = std::ranges::find(objects_, pages, [](const auto& entry) { return entry.second.pages; });
  arguments.handle = known != objects_.end() ? known->first : next_handle_++;
  objects_.try_emplace(arguments.handle, Object{.pages = pages, .cpu_access = pages->file_offset.has_value()});
}

uint64_t BufferObjects::gws_in(const drm_amdgpu_bo_list_in& list) const {
  uint64_t count = 0;
  for (uint64_t i = 0; i < list.bo_number; ++i) {
    const uint32_t handle =
        user_array<const drm_amdgpu_bo_list_entry>(list.bo_info_ptr + i * list.bo_info_size, 1)[0].bo_handle;
    if (const uint64_t gws = lookup(objects_, handle, ENOENT).gws_count; gws != 0) count = gws;  // the last one counts
  }
  return count;
}

uint64_t BufferObjects::gws_in(uint32_t list_handle) const { return lookup(gws_of_lists_, list_handle, ENOENT); }

}  // namespace gcnkit::sim
