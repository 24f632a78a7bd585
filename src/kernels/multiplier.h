#pragma once

namespace alula {

/// What does the products of wide layers. All of them take and give fp32.
enum class Multiplier { kFp32, kBf16, kBlas };

}  // namespace alula
