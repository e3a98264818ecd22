// Buffer loads and stores are one instruction each, of the vector's own size. GFX11 renamed them.
//
// RUN: mlir-opt "%s" -pass-pipeline='builtin.module( \
// RUN:     gpu.module(convert-gpu-to-rocdl{chipset=%chip index-bitwidth=32},reconcile-unrealized-casts), \
// RUN:     rocdl-attach-target{chip=%chip},gpu-module-to-binary{format=isa})' \
// RUN:   | FileCheck "%s" --check-prefixes=CHECK,%if gfx1{{[1-9]..}} %{GFX11%} %else %{GFX9%} -DCHIP=%chip

// CHECK: amdgcn-amd-amdhsa--[[CHIP]]
gpu.module @buffers {
  // CHECK-LABEL: copy_i8x1:
  // GFX9: buffer_load_ubyte [[DATA:v[^,]+]],
  // GFX9: buffer_store_byte [[DATA]],
  // GFX11: buffer_load_{{(d16_)?[ub]8}} [[DATA:v[^,]+]],
  // GFX11: buffer_store_b8 [[DATA]],
  gpu.func @copy_i8x1(%from: memref<256xi8>, %to: memref<256xi8>, %at: i32) kernel {
    %data = amdgpu.raw_buffer_load %from[%at] : memref<256xi8>, i32 -> i8
    amdgpu.raw_buffer_store %data -> %to[%at] : i8 -> memref<256xi8>, i32
    gpu.return
  }

  // CHECK-LABEL: copy_f16x1:
  // GFX9: buffer_load_ushort [[DATA:v[^,]+]],
  // GFX9: buffer_store_short [[DATA]],
  // GFX11: buffer_load_{{(d16_)?[ub]16}} [[DATA:v[^,]+]],
  // GFX11: buffer_store_b16 [[DATA]],
  gpu.func @copy_f16x1(%from: memref<256xf16>, %to: memref<256xf16>, %at: i32) kernel {
    %data = amdgpu.raw_buffer_load %from[%at] : memref<256xf16>, i32 -> f16
    amdgpu.raw_buffer_store %data -> %to[%at] : f16 -> memref<256xf16>, i32
    gpu.return
  }

  // CHECK-LABEL: copy_i32x1:
  // GFX9: buffer_load_dword [[DATA:v[^,]+]],
  // GFX9: buffer_store_dword [[DATA]],
  // GFX11: buffer_load_b32 [[DATA:v[^,]+]],
  // GFX11: buffer_store_b32 [[DATA]],
  gpu.func @copy_i32x1(%from: memref<256xi32>, %to: memref<256xi32>, %at: i32) kernel {
    %data = amdgpu.raw_buffer_load %from[%at] : memref<256xi32>, i32 -> i32
    amdgpu.raw_buffer_store %data -> %to[%at] : i32 -> memref<256xi32>, i32
    gpu.return
  }

  // CHECK-LABEL: copy_i8x4:
  // GFX9: buffer_load_dword [[DATA:v[^,]+]],
  // GFX9: buffer_store_dword [[DATA]],
  // GFX11: buffer_load_b32 [[DATA:v[^,]+]],
  // GFX11: buffer_store_b32 [[DATA]],
  gpu.func @copy_i8x4(%from: memref<256xi8>, %to: memref<256xi8>, %at: i32) kernel {
    %data = amdgpu.raw_buffer_load %from[%at] : memref<256xi8>, i32 -> vector<4xi8>
    amdgpu.raw_buffer_store %data -> %to[%at] : vector<4xi8> -> memref<256xi8>, i32
    gpu.return
  }

  // CHECK-LABEL: copy_bf16x2:
  // GFX9: buffer_load_dword [[DATA:v[^,]+]],
  // GFX9: buffer_store_dword [[DATA]],
  // GFX11: buffer_load_b32 [[DATA:v[^,]+]],
  // GFX11: buffer_store_b32 [[DATA]],
  gpu.func @copy_bf16x2(%from: memref<256xbf16>, %to: memref<256xbf16>, %at: i32) kernel {
    %data = amdgpu.raw_buffer_load %from[%at] : memref<256xbf16>, i32 -> vector<2xbf16>
    amdgpu.raw_buffer_store %data -> %to[%at] : vector<2xbf16> -> memref<256xbf16>, i32
    gpu.return
  }

  // CHECK-LABEL: copy_f32x2:
  // GFX9: buffer_load_dwordx2 [[DATA:v[^,]+]],
  // GFX9: buffer_store_dwordx2 [[DATA]],
  // GFX11: buffer_load_b64 [[DATA:v[^,]+]],
  // GFX11: buffer_store_b64 [[DATA]],
  gpu.func @copy_f32x2(%from: memref<256xf32>, %to: memref<256xf32>, %at: i32) kernel {
    %data = amdgpu.raw_buffer_load %from[%at] : memref<256xf32>, i32 -> vector<2xf32>
    amdgpu.raw_buffer_store %data -> %to[%at] : vector<2xf32> -> memref<256xf32>, i32
    gpu.return
  }

  // CHECK-LABEL: copy_f16x4:
  // GFX9: buffer_load_dwordx2 [[DATA:v[^,]+]],
  // GFX9: buffer_store_dwordx2 [[DATA]],
  // GFX11: buffer_load_b64 [[DATA:v[^,]+]],
  // GFX11: buffer_store_b64 [[DATA]],
  gpu.func @copy_f16x4(%from: memref<256xf16>, %to: memref<256xf16>, %at: i32) kernel {
    %data = amdgpu.raw_buffer_load %from[%at] : memref<256xf16>, i32 -> vector<4xf16>
    amdgpu.raw_buffer_store %data -> %to[%at] : vector<4xf16> -> memref<256xf16>, i32
    gpu.return
  }

  // CHECK-LABEL: copy_f32x3:
  // GFX9: buffer_load_dwordx3 [[DATA:v[^,]+]],
  // GFX9: buffer_store_dwordx3 [[DATA]],
  // GFX11: buffer_load_b96 [[DATA:v[^,]+]],
  // GFX11: buffer_store_b96 [[DATA]],
  gpu.func @copy_f32x3(%from: memref<256xf32>, %to: memref<256xf32>, %at: i32) kernel {
    %data = amdgpu.raw_buffer_load %from[%at] : memref<256xf32>, i32 -> vector<3xf32>
    amdgpu.raw_buffer_store %data -> %to[%at] : vector<3xf32> -> memref<256xf32>, i32
    gpu.return
  }

  // CHECK-LABEL: copy_f32x4:
  // GFX9: buffer_load_dwordx4 [[DATA:v[^,]+]],
  // GFX9: buffer_store_dwordx4 [[DATA]],
  // GFX11: buffer_load_b128 [[DATA:v[^,]+]],
  // GFX11: buffer_store_b128 [[DATA]],
  gpu.func @copy_f32x4(%from: memref<256xf32>, %to: memref<256xf32>, %at: i32) kernel {
    %data = amdgpu.raw_buffer_load %from[%at] : memref<256xf32>, i32 -> vector<4xf32>
    amdgpu.raw_buffer_store %data -> %to[%at] : vector<4xf32> -> memref<256xf32>, i32
    gpu.return
  }

  // CHECK-LABEL: copy_f16x8:
  // GFX9: buffer_load_dwordx4 [[DATA:v[^,]+]],
  // GFX9: buffer_store_dwordx4 [[DATA]],
  // GFX11: buffer_load_b128 [[DATA:v[^,]+]],
  // GFX11: buffer_store_b128 [[DATA]],
  gpu.func @copy_f16x8(%from: memref<256xf16>, %to: memref<256xf16>, %at: i32) kernel {
    %data = amdgpu.raw_buffer_load %from[%at] : memref<256xf16>, i32 -> vector<8xf16>
    amdgpu.raw_buffer_store %data -> %to[%at] : vector<8xf16> -> memref<256xf16>, i32
    gpu.return
  }

  // CHECK-LABEL: copy_f64x2:
  // GFX9: buffer_load_dwordx4 [[DATA:v[^,]+]],
  // GFX9: buffer_store_dwordx4 [[DATA]],
  // GFX11: buffer_load_b128 [[DATA:v[^,]+]],
  // GFX11: buffer_store_b128 [[DATA]],
  gpu.func @copy_f64x2(%from: memref<256xf64>, %to: memref<256xf64>, %at: i32) kernel {
    %data = amdgpu.raw_buffer_load %from[%at] : memref<256xf64>, i32 -> vector<2xf64>
    amdgpu.raw_buffer_store %data -> %to[%at] : vector<2xf64> -> memref<256xf64>, i32
    gpu.return
  }
}
