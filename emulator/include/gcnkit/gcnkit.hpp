#pragma once

#include <gcnkit/assemble.hpp>
#include <gcnkit/buffer.hpp>
#include <gcnkit/check.hpp>
#include <gcnkit/code_object.hpp>
#include <gcnkit/debugger.hpp>
#include <gcnkit/device.hpp>
#include <gcnkit/disassemble.hpp>
#include <gcnkit/error.hpp>
#include <gcnkit/inspect.hpp>
#include <gcnkit/kernel.hpp>
#include <gcnkit/launch.hpp>
#include <gcnkit/model.hpp>
#include <gcnkit/scalar.hpp>
#include <gcnkit/snapshot.hpp>
#include <gcnkit/target.hpp>
