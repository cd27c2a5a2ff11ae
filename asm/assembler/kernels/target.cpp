// The processor and the version of code object that a source names.
#include <fmt/format.h>

#include "asm/assembler/kernels/descriptor.hpp"
#include "asm/assembler/language/expression.hpp"
#include "asm/object/format.hpp"

namespace gcnkit::as {
namespace {

Target parse_target(std::string_view id, const char* at) {
  // Code object version 2 had other names for some processors, the odd ones with XNACK.
  constexpr std::pair<std::string_view, std::string_view> renamed[] = {
      {"gfx800", "gfx802"},        {"gfx804", "gfx803"},        {"gfx901", "gfx900:xnack+"},
      {"gfx903", "gfx902:xnack+"}, {"gfx905", "gfx904:xnack+"}, {"gfx907", "gfx906:xnack+"},
  };
  for (const auto& [old, current] : renamed) {
    if (id == old) id = current;
  }
  try {
    return Target::parse(id);
  } catch (const Error& error) {
    give_up(at, error.what());
  }
}

void target_directive(Sweep& sweep, Cursor& cursor) {
  const char* at = cursor.position();
  std::string id = cursor.string();
  if (id.starts_with(object::triple_prefix)) id.erase(0, id.find('-', object::triple_prefix.size()) + 1);
  // Code object version 3 wrote features as "gfx900+xnack".
  for (const auto& [old, modern] :
       {std::pair<std::string_view, const char*>{"+xnack", ":xnack+"}, {"+sram-ecc", ":sramecc+"}}) {
    if (const size_t found = id.find(old); found != std::string::npos) id.replace(found, old.size(), modern);
  }
  set_target(sweep, id, at);
}

void version_directive(Sweep& sweep, Cursor& cursor) {
  const char* at = cursor.position();
  const int64_t version = present_integer(sweep, cursor, 2, object::newest_version, "the version of a code object");
  if (version >= object::oldest_version) {
    sweep.object.version = version;
  } else {
    sweep.diagnostics.warning(sweep.spot(at), fmt::format("code object version {} is obsolete; writing version {}",
                                                          version, sweep.object.version));
  }
}

void refuse_clrx(Sweep&, Cursor&) {
  give_up(nullptr,
          "this is the dialect of CLRX, which gcnkit does not read; rewrite its .kernel and .config blocks in "
          "the short form");
}

}  // namespace

constexpr Directives target_directives = {
    {".amdgcn_target", target_directive},
    {".amd_amdgpu_isa", target_directive},
    {".amdhsa_code_object_version", version_directive},
    // A source for CLRX starts by naming its binary format or its processor.
    {".amd", refuse_clrx},
    {".amdcl2", refuse_clrx},
    {".gallium", refuse_clrx},
    {".rocm", refuse_clrx},
    {".rawcode", refuse_clrx},
    {".format", refuse_clrx},
    {".gpu", refuse_clrx},
    {".32bit", refuse_clrx},
    {".64bit", refuse_clrx},
    {".config", refuse_clrx},
};

void set_target(Sweep& sweep, std::string_view id, const char* at) {
  Session& session = sweep.session;
  const Target target = parse_target(id, at);
  Target wanted = target;
  if (session.options.target || session.source_named_target) {
    const auto merge = [](Target::Feature& stated, Target::Feature fixed) {
      if (stated == Target::Feature::any) stated = fixed;
      return fixed == Target::Feature::any || stated == fixed;
    };
    if (target.processor != session.target.processor || !merge(wanted.xnack, session.target.xnack) ||
        !merge(wanted.sramecc, session.target.sramecc)) {
      give_up(at, fmt::format("this source is for {}, but the target is {}", target.id(), session.target.id()));
    }
  }
  session.source_named_target = true;
  if (wanted.id() == session.target.id()) return;
  session.retarget(wanted);
  sweep.must_repeat = true;
  sweep.reader.stop();
}

}  // namespace gcnkit::as
