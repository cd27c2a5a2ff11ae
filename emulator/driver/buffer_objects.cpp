#include "emulator/driver/buffer_objects.hpp"

#include <algorithm>
#include <cerrno>
#include <utility>

#include <fmt/core.h>

#include "asm/support/bytes.hpp"
#include "emulator/driver/system.hpp"

namespace gcnkit::sim {
namespace {

using Kind = BufferPages::Kind;

// Linux 6.1 has these flags, and Debian 12's header does not.
constexpr uint64_t create_discardable = 1 << 12;
constexpr uint32_t page_noalloc = 1 << 9;

constexpr uint64_t create_flags = AMDGPU_GEM_CREATE_CPU_ACCESS_REQUIRED | AMDGPU_GEM_CREATE_NO_CPU_ACCESS |
                                  AMDGPU_GEM_CREATE_CPU_GTT_USWC | AMDGPU_GEM_CREATE_VRAM_CLEARED |
                                  AMDGPU_GEM_CREATE_VM_ALWAYS_VALID | AMDGPU_GEM_CREATE_EXPLICIT_SYNC |
                                  create_discardable;
constexpr uint32_t mapping_flags = AMDGPU_VM_DELAY_UPDATE | AMDGPU_VM_PAGE_READABLE | AMDGPU_VM_PAGE_WRITEABLE |
                                   AMDGPU_VM_PAGE_EXECUTABLE | AMDGPU_VM_MTYPE_MASK | page_noalloc;
constexpr uint32_t sparse_flags = AMDGPU_VM_DELAY_UPDATE | AMDGPU_VM_PAGE_PRT;

bool has_cpu_access(const drm_amdgpu_gem_create_in& request) {
  return (request.domain_flags & AMDGPU_GEM_CREATE_NO_CPU_ACCESS) == 0;
}

}  // namespace

void BufferObjects::create(drm_amdgpu_gem_create& arguments) {
  const drm_amdgpu_gem_create_in request = arguments.in;
  require((request.domain_flags & ~create_flags) == 0 && (request.domains & ~AMDGPU_GEM_DOMAIN_MASK) == 0 &&
              request.bo_size != 0,
          EINVAL);
  if ((request.domains & (AMDGPU_GEM_DOMAIN_GDS | AMDGPU_GEM_DOMAIN_OA)) != 0) refuse_unknown("GDS or OA memory");
  std::shared_ptr<BufferPages> pages;
  if ((request.domains & AMDGPU_GEM_DOMAIN_GWS) != 0) {
    require(request.domains == AMDGPU_GEM_DOMAIN_GWS && (request.domain_flags & AMDGPU_GEM_CREATE_VM_ALWAYS_VALID) == 0,
            EINVAL);
  } else {
    const Kind vram = has_cpu_access(request) ? Kind::visible_vram : Kind::hidden_vram;
    const Kind kind = (request.domains & AMDGPU_GEM_DOMAIN_VRAM) != 0 ? vram : Kind::system;
    pages = gpu_.machine.memory.allocate(gpu_.index, kind, align_up(request.bo_size, page_size));
  }
  arguments.out = {.handle = add({pages, request})};
}

void BufferObjects::adopt_user_memory(drm_amdgpu_gem_userptr& arguments) {
  constexpr uint32_t safe_flags = AMDGPU_GEM_USERPTR_READONLY | AMDGPU_GEM_USERPTR_REGISTER;
  constexpr uint32_t known_flags = safe_flags | AMDGPU_GEM_USERPTR_ANONONLY | AMDGPU_GEM_USERPTR_VALIDATE;
  require((arguments.addr | arguments.size) % page_size == 0 && (arguments.flags & ~known_flags) == 0, EINVAL);
  require((arguments.flags & safe_flags) != 0, EACCES);
  const BufferPages pages{Kind::of_program, user_array<std::byte>(arguments.addr, arguments.size).data(),
                          arguments.size, std::nullopt, gpu_.index};
  arguments.handle = add(object_around(std::make_shared<BufferPages>(pages)));
}

uint32_t BufferObjects::add(Object object) {
  objects_.emplace(next_handle_, std::move(object));
  return next_handle_++;
}

/// For pages that this file did not allocate.
BufferObjects::Object BufferObjects::object_around(const std::shared_ptr<BufferPages>& pages) {
  const uint64_t domain = pages->in_vram() ? AMDGPU_GEM_DOMAIN_VRAM : AMDGPU_GEM_DOMAIN_GTT;
  const uint64_t flags = pages->kind == Kind::hidden_vram ? AMDGPU_GEM_CREATE_NO_CPU_ACCESS : 0;
  return {pages, {pages->size, page_size, domain, flags}};
}

void BufferObjects::describe(drm_amdgpu_gem_op& arguments) {
  const Object& object = lookup(objects_, arguments.handle, ENOENT);
  if (arguments.op != AMDGPU_GEM_OP_GET_GEM_CREATE_INFO) refuse_unknown(fmt::format("GEM_OP {}", arguments.op));
  auto& info = user_array<drm_amdgpu_gem_create_in>(arguments.value, 1)[0];
  info = object.request;
  if (object.pages) info.bo_size = object.pages->size;
}

void BufferObjects::access_metadata(drm_amdgpu_gem_metadata& arguments) {
  Object& object = lookup(objects_, arguments.handle, ENOENT);
  if (arguments.op == AMDGPU_GEM_METADATA_OP_GET_METADATA) {
    arguments.data = object.metadata;
  } else if (arguments.op == AMDGPU_GEM_METADATA_OP_SET_METADATA) {
    require(arguments.data.data_size_bytes <= sizeof arguments.data.data, EINVAL);
    object.metadata = arguments.data;
  }
}

void BufferObjects::close(drm_gem_close& arguments) {
  address_space_.unmap_all(lookup(objects_, arguments.handle, EINVAL).mappings_owner);
  objects_.erase(arguments.handle);
  gpu_.machine.dma_bufs.forget_closed();
}

void BufferObjects::get_map_offset(drm_amdgpu_gem_mmap& arguments) {
  const Object& object = lookup(objects_, arguments.in.handle, ENOENT);
  require(object.pages && object.pages->file_offset && has_cpu_access(object.request), EPERM);
  arguments.out.addr_ptr = *object.pages->file_offset;
}

void BufferObjects::change_mapping(drm_amdgpu_gem_va& arguments) {
  const uint64_t address = arguments.va_address;
  const uint64_t size = arguments.map_size;
  const uint64_t end = gpu_.model.address_space_bytes() - Model::reserved_addresses;
  const bool is_sparse = (arguments.flags & AMDGPU_VM_PAGE_PRT) != 0;
  require(address >= Model::reserved_addresses && address < end && size <= end - address &&
              (arguments.flags & ~(is_sparse ? sparse_flags : mapping_flags)) == 0,
          EINVAL);
  if (arguments.operation == AMDGPU_VA_OP_UNMAP) {
    const auto region = address_space_.find(address);
    require(region && region->address == address &&
                (is_sparse || region->owner == lookup(objects_, arguments.handle, ENOENT).mappings_owner),
            ENOENT);
    return address_space_.unmap(address);
  }
  require(size != 0 && (address | size) % page_size == 0, EINVAL);
  if (arguments.operation == AMDGPU_VA_OP_CLEAR) return address_space_.clear(address, size);
  require(arguments.operation == AMDGPU_VA_OP_MAP || arguments.operation == AMDGPU_VA_OP_REPLACE, EINVAL);
  const cpu::Region region = region_of(arguments);
  if (arguments.operation == AMDGPU_VA_OP_REPLACE) address_space_.clear(address, size);
  address_space_.map(region);
}

/// A sparse range that has no memory reads as zeros. Hardware drops what is written there, but here that faults.
cpu::Region BufferObjects::region_of(const drm_amdgpu_gem_va& arguments) const {
  const uint64_t size = arguments.map_size, offset = arguments.offset_in_bo;
  if ((arguments.flags & AMDGPU_VM_PAGE_PRT) != 0) {
    const auto zeros = map_zeros(size);
    return {arguments.va_address, size, zeros.get(), /*writable=*/false, zeros};
  }
  const Object& object = lookup(objects_, arguments.handle, ENOENT);
  require(object.pages && offset % page_size == 0 && lies_within(offset, size, object.pages->size), EINVAL);
  const bool writable = (arguments.flags & AMDGPU_VM_PAGE_WRITEABLE) != 0;
  return {arguments.va_address, size, object.pages->host + offset, writable, object.mappings_owner};
}

std::shared_ptr<uint64_t> BufferObjects::user_fence(const drm_amdgpu_cs_chunk_fence& place) const {
  const auto& pages = lookup(objects_, place.handle, EINVAL).pages;
  require(pages && pages->size == page_size && pages->kind != Kind::of_program && place.offset < page_size &&
              place.offset % sizeof(uint64_t) == 0,
          EINVAL);
  return {pages, reinterpret_cast<uint64_t*>(pages->host + place.offset)};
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
  arguments.fd = gpu_.machine.dma_bufs.export_pages(object.pages, arguments.flags);
}

/// A buffer has one handle, however often it is imported.
void BufferObjects::import_dma_buf(drm_prime_handle& arguments) {
  const auto pages = gpu_.machine.dma_bufs.import_pages(arguments.fd);
  const auto known = std::ranges::find(objects_, pages, [](const auto& entry) { return entry.second.pages; });
  arguments.handle = known != objects_.end() ? known->first : add(object_around(pages));
}

uint64_t BufferObjects::gws_in(const drm_amdgpu_bo_list_in& list) const {
  uint64_t count = 0;
  for (uint64_t i = 0; i < list.bo_number; ++i) {
    const uint32_t handle =
        user_array<const drm_amdgpu_bo_list_entry>(list.bo_info_ptr + i * list.bo_info_size, 1)[0].bo_handle;
    const drm_amdgpu_gem_create_in& request = lookup(objects_, handle, ENOENT).request;
    if (request.domains == AMDGPU_GEM_DOMAIN_GWS) count = request.bo_size;  // the last one counts
  }
  return count;
}

uint64_t BufferObjects::gws_in(uint32_t list_handle) const { return lookup(gws_of_lists_, list_handle, ENOENT); }

}  // namespace gcnkit::sim
