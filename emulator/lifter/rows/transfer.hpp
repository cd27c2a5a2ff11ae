// What the kinds of memory instruction share. A family supplies the addressing, and gets a row for each width and
// each atomic.
#pragma once

#include <string>

#include "emulator/lifter/rows/rows.hpp"

namespace gcnkit::lifter {

/// Performs the access at the instruction's address, and returns what it gives.
using Addressing = ir::Values (*)(WaveBuilder& wave, const Instruction& instruction, AccessKind kind,
                                  const ir::Values& data);

/// How less than a dword sits in its register.
struct Subword {
  enum class Part : uint8_t { whole, low_half, high_half };

  Part part = Part::whole;
  bool sign_extend = false;
};

/// A row that sends data[0], then data[1], and writes dst.
Row transfer_row(Addressing addressing, AccessKind kind, Subword subword = {});

/// Adds PREFIX_load_*, PREFIX_store_* and PREFIX_atomic_*.
void add_transfer_rows(Rows& rows, const std::string& prefix, Addressing addressing);
/// Adds only PREFIX_atomic_*.
void add_atomic_rows(Rows& rows, const std::string& prefix, Addressing addressing);

/// Writes what a load gave: to its registers, or with `lds` to LDS.
void deliver(WaveBuilder& wave, const Instruction& instruction, const ir::Values& results, Subword::Part part = {});

/// The register that a d16 load leaves, from the half that it loaded.
U32 with_loaded_half(WaveBuilder& wave, const Instruction& instruction, unsigned dword, U32 half, Subword::Part part);

/// Drops the low bits of the offset in some lanes, as the hardware does, and tells an observer of any that were set.
void round_down(WaveBuilder& wave, Access& access, unsigned alignment, Bit lanes = true);
/// Tells an observer of the lanes in which the end of a buffer cuts through a piece of a bounded access.
void assume_whole_pieces(WaveBuilder& wave, const Access& access);

/// Adds the rules of range and alignment that LDS and GDS have.
AccessKind in_data_share(const WaveBuilder& wave, AccessKind kind);
ir::Values access_lds(WaveBuilder& wave, AccessKind kind, U32 offset, Bit active, const ir::Values& data);
/// Where a transfer between memory and LDS has each lane's dwords. Three take the room of four.
U32 staged_lds_offset(WaveBuilder& wave, const Instruction& instruction, unsigned dwords);

/// One access for the wave, made by its first lane whatever EXEC is.
ir::Values access_once(WaveBuilder& wave, Access access);

/// Swizzled memory parts neighbouring dwords, so `access(kind, displacement, data)` is made for each alone. If some
/// lane's `offset` makes it straddle two of them, it is made for each byte.
using Piece = std::function<ir::Values(AccessKind kind, uint32_t displacement, const ir::Values& data)>;
ir::Values access_in_pieces(WaveBuilder& wave, AccessKind kind, const ir::Values& data, U32 offset,
                            const Piece& access);

}  // namespace gcnkit::lifter
