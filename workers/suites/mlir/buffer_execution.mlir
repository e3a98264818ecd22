// Buffer loads and stores on an AMD GPU. Each vector is doubled and stored one place further on, so the
// output shows lane order, elements that must stay untouched, and what the bounds check does.
//
// RUN: mlir-opt "%s" -pass-pipeline='builtin.module(gpu-kernel-outlining, \
// RUN:     gpu.module(convert-gpu-to-rocdl{chipset=%chip index-bitwidth=32},reconcile-unrealized-casts), \
// RUN:     rocdl-attach-target{chip=%chip},gpu-to-llvm,reconcile-unrealized-casts,gpu-module-to-binary)' \
// RUN:   | mlir-runner --shared-libs=%mlir_rocm_runtime,%mlir_runner_utils --entry-point-result=void \
// RUN:   | FileCheck "%s"

!buffer = memref<16xf32>

func.func @double_vectors(%from: !buffer, %to: !buffer) {
  %one = arith.constant 1 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %one, %gy = %one, %gz = %one)
             threads(%tx, %ty, %tz) in (%sx = %one, %sy = %one, %sz = %one) {
    %at0 = arith.constant 0 : i32
    %at1 = arith.constant 1 : i32
    %at2 = arith.constant 2 : i32
    %at3 = arith.constant 3 : i32
    %at5 = arith.constant 5 : i32
    %at6 = arith.constant 6 : i32
    %at9 = arith.constant 9 : i32
    %at10 = arith.constant 10 : i32
    %at15 = arith.constant 15 : i32
    %past_end = arith.constant 16 : i32

    %x1 = amdgpu.raw_buffer_load %from[%at0] : !buffer, i32 -> f32
    %y1 = arith.addf %x1, %x1 : f32
    amdgpu.raw_buffer_store %y1 -> %to[%at1] : f32 -> !buffer, i32

    %x2 = amdgpu.raw_buffer_load %from[%at2] : !buffer, i32 -> vector<2xf32>
    %y2 = arith.addf %x2, %x2 : vector<2xf32>
    amdgpu.raw_buffer_store %y2 -> %to[%at3] : vector<2xf32> -> !buffer, i32

    %x3 = amdgpu.raw_buffer_load %from[%at5] : !buffer, i32 -> vector<3xf32>
    %y3 = arith.addf %x3, %x3 : vector<3xf32>
    amdgpu.raw_buffer_store %y3 -> %to[%at6] : vector<3xf32> -> !buffer, i32

    %x4 = amdgpu.raw_buffer_load %from[%at9] : !buffer, i32 -> vector<4xf32>
    %y4 = arith.addf %x4, %x4 : vector<4xf32>
    amdgpu.raw_buffer_store %y4 -> %to[%at10] : vector<4xf32> -> !buffer, i32

    // A load past the end gives zero.
    %nothing = amdgpu.raw_buffer_load {boundsCheck = true} %from[%past_end] : !buffer, i32 -> f32
    amdgpu.raw_buffer_store %nothing -> %to[%at15] : f32 -> !buffer, i32
    gpu.terminator
  }
  return
}

memref.global "private" constant @input : !buffer =
    dense<[1.25, 2.25, 3.25, 4.25, 5.25, 6.25, 7.25, 8.25,
           9.25, 10.25, 11.25, 12.25, 13.25, 14.25, 15.25, 16.25]>
memref.global "private" @output : !buffer = dense<-1.0>

// CHECK: [-1, 2.5, -1, 6.5, 8.5, -1, 12.5, 14.5, 16.5, -1, 20.5, 22.5, 24.5, 26.5, -1, 0]
func.func @main() {
  %input = memref.get_global @input : !buffer
  %output = memref.get_global @output : !buffer
  %start = gpu.wait async
  %from, %has_from = gpu.alloc async [%start] () : !buffer
  %to, %has_to = gpu.alloc async [%has_from] () : !buffer
  %sent_input = gpu.memcpy async [%has_to] %from, %input : !buffer, !buffer
  %sent_output = gpu.memcpy async [%sent_input] %to, %output : !buffer, !buffer
  gpu.wait [%sent_output]

  func.call @double_vectors(%from, %to) : (!buffer, !buffer) -> ()

  %finish = gpu.wait async
  %fetched = gpu.memcpy async [%finish] %output, %to : !buffer, !buffer
  gpu.wait [%fetched]
  %printable = memref.cast %output : !buffer to memref<*xf32>
  func.call @printMemrefF32(%printable) : (memref<*xf32>) -> ()
  return
}

func.func private @printMemrefF32(memref<*xf32>)
