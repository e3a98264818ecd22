import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.diagnosis.type_names import TypePattern, name_reader, type_tag_of_name
from app.domain.dtypes import MAX_WIDTH, UNTYPED, TypeTag
from app.errors import BadInput


@pytest.mark.parametrize(
    ("name", "dtypes", "width"),
    [
        ("_/axpy.blas1/quick_axpy_f64_r_100_1_1", "f64", 0),
        ("_/scal.blas1/quick_scal_f32_c_f32_r_5", "c64 f32", 0),
        ("_/gemm_ex/quick_bf16_rbf16_rf32_r_NN_8_8", "bf16 f32", 0),
        ("_/gemm_ex/quick_f32_cf32_cf32_c_NN_8_8", "c64", 0),
        ("_/gemm_ex/quick_i8_r_NN, where GetParam() = { init: rand_int, c_type: f32_r }", "i8 f32", 0),
        ("Scan/3.Sum, where TypeParam = params<unsigned long, __half, 64u>", "u64 f16", 0),
        ("Load/2.Sum, where TypeParam = Vec<__nv_bfloat16, 8>", "bf16", 8),
        ("Copy - sycl::marray<unsigned char, 3ul>", "u8", 3),
        ("Load/3.Sum, where TypeParam = Tile<float, 8>", "f32", 0),
        ("test_copy[f16-x4]", "f16", 4),
        ("test_copy[lanes=16-int8]", "i8", 16),
        ("test_copy[f16-x86]", "f16", 0),
        ("Scan/4.Sum, where TypeParam = std::complex<double>", "c128", 0),
        ("SM80_Device_Gemm_s8t_s8n_s32t_tensor_op_s32.64x64x64", "i8 i32", 0),
        ("SM80_Device_Conv2d_Fprop_bf16nhwc_cf32nhwc.64x64", "bf16 c64", 0),
        ("SM100_Device_Gemm_ue8m0xe2m1t_e3m2n_fe5m2t.128x128", "f4 f6 f8", 0),
        ("SM120_Device_Gemm_mxf8t_nvf4n_f32t.128x128", "f4 f8 f32", 0),
        ("Scan/5.Sum, where TypeParam = pair<short unsigned int, long long unsigned int>", "u16 u64", 0),
        ("Scan/6.Sum, where TypeParam = unsigned __int64", "u64", 0),
        ("test_out_bfloat16_cuda_int32", "i32", 0),
        ("dEQP-VK.cooperative_matrix.add.floate5m2_float32", "f8 f32", 0),
        ("Offload :: Matrix/cbuffer.f4x2.test", "f32", 0),
        ("Offload :: Matrix/subscript.i2x3.test", "i32", 0),
        ("Clang :: CodeGenHLSL/half3x3_mul.hlsl", "f16", 0),
        ("Offload :: HLSLLib/sqrt.16.test", "f16", 0),
        ("Offload :: HLSLLib/exp2_mat.denorm.32.test", "f32", 0),
        ("Offload :: WaveOps/WaveShuffle.Int.64.test", "i64", 0),
        ("Offload :: HLSLLib/max.32.test", "", 0),
        ("LLVM :: NVPTX/convert.f4x2.ll", "f4", 2),
        ("test_dot[16-none-tf32x3-float32-float32]", "tf32 f32", 0),
        ("test_dot[16-none-tf32-int8-int8]", "i8", 0),
        ("test_dot[16-none-tf32-bfloat16-float32]", "bf16 tf32 f32", 0),
        ("test_dot[16-none-bf16x3-float32-float32]", "bf16 f32", 0),
        ("test_mm_allow_tf32_False[float32]", "f32", 0),
        ("LLVM :: AMDGPU/uint_to_fp.f16.ll", "f16", 0),
        ("CooperativeGemm_e5m2e4m3f32_MMA", "f8 f32", 0),
        ("Unit_Shuffle - unsigned long long", "u64", 0),
        ("Unit_Shuffle - long long int", "i64", 0),
        ("Unit_Shuffle - unsigned", "u32", 0),
        ("Unit_Texture - ushort2", "u16", 2),
        ("Unit_Complex - hipFloatComplex", "c64", 0),
        ("Unit_Device___double2ull_rz_Positive", "f64 u64", 0),
        ("Unit_Device___half22float2_Positive", "f16 f32", 2),
        ("Unit_Add - __hip_bfloat162", "bf16", 2),
        ("Epilogue.RowBroadcastBFloat16", "bf16", 0),
        ("Atomics.AddDouble", "f64", 0),
        ("test.TestOpsCUDA::test_out_half_cuda_float32", "f32", 0),
        ("test_copy_cuda_float8_e5m2fnuz", "f8", 0),
        ("test_copy_cuda_float4_e2m1fn_x2", "f4", 0),
        ("test_bool_mask[uint16]", "u16", 0),
        ("test_cast[int1-float8e4b15-tf32x3]", "bool f8 tf32", 0),
        ("test_cast[long-double-half-float]", "i64 f64 f16 f32", 0),
        ("dEQP-VK.ssbo.layout.u8vec4", "u8", 4),
        ("dEQP-VK.glsl.builtin.precision_fp16.abs.vec3", "f16", 3),
        ("dEQP-GLES3.functional.ubo.highp_mat3x2_both", "f32", 0),
        ("spec@arb_gpu_shader_int64@execution@fs-op-add-u64vec2-uint64_t", "u64", 2),
        ("spec@arb_gpu_shader_fp64@execution@fs-loop", "f64", 0),
        ("program@execute@store@store-int16-global", "i32", 16),
        ("program@execute@vload@vload_half-float-global", "f16 f32", 0),
        ("test_spirv_new::op_copy_int4_simple", "i32", 4),
        ("test_basic::readimage_int16", "i16", 0),
        ("quick_long_math", "i64", 0),
        ("SYCL :: Matrix/joint_matrix_ss_int8.cpp", "i8", 0),
        ("SYCL :: DeviceLib/exp-std-complex-float-edge-cases.cpp", "c64", 0),
        ("LLVM :: AMDGPU/add.v2i16.ll", "i16", 2),
        ("LLVM :: AMDGPU/shuffle.v2f32.v4f32.ll", "f32", 0),
        ("MLIR :: transfer-8xbf16.mlir", "bf16", 8),
        ("kernels :: float.test:half/16", "f16", 16),
        ("kernels :: copy.cu:global/f32x4", "f32", 4),
    ],
)
def test_types_and_width_are_read_by_each_suites_convention(name, dtypes, width):
    assert type_tag_of_name(name) == TypeTag.of(dtypes.split(), width)


@pytest.mark.parametrize(
    "name",
    [
        "DoubleFree",
        "Unit_hipFreeTwiceDouble",
        "test_conv_double_backward_cuda",
        "long_kernel_name",
        "name_too_long",
        "short_circuit",
        "long-double.cu",
        "round_half_to_even",
        "half_powr",
        "NoHalfOperators",
        "kernel_without_fp64",
        "printf_point_interop",
        "test_int4_mm_cuda",
        "SYCL :: ESIMD/dpas_int4.cpp",
        "conv_n1_c64_h56",
        "gemm_float4.cpp",
        "test_dtypes_special_i1_cuda",
        "spec@arb_color_buffer_float@render",
        "dEQP-GLES3.functional.texture.rgb_unsigned_short_5_6_5",
        "preserve_vec3.cl",
        "Formats.D24S8",
        "dEQP-VK.api.info.format_properties.r8g8_uint",
        "dEQP-VK.api.info.format_properties.d24_unorm_s8_uint",
        "dEQP-VK.spirv_assembly.16bit_storage.uniform_float",
        "dEQP-VK.spirv_assembly.float_controls.rounding",
        "",
    ],
)
def test_words_that_only_look_like_types_give_none(name):
    assert type_tag_of_name(name) == UNTYPED


def test_a_very_long_name_is_read_at_both_ends_and_cut_between_words():
    assert type_tag_of_name("gemm_f16_" + "x" * 1_000_000 + "[int8]") == TypeTag.of(["f16", "i8"])
    assert type_tag_of_name("x" * 2_000 + "_print" + "_" * 497) == UNTYPED


PIECES = [
    "f16",
    "v",
    "4",
    "0",
    "x",
    "2",
    "to",
    "vec",
    "float",
    "int8",
    "unsigned",
    "long",
    "complex",
    "cuda",
    "_",
    "-",
    "[",
    ":",
    "/",
    ".",
    "r",
    "c",
    "Half",
    "e4m3",
    "�",
    "é",
]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_name_gives_a_width_only_with_a_type(name):
    mask, width = type_tag_of_name(name)
    assert 0 <= width <= (MAX_WIDTH if mask else 0)


def test_a_suites_first_matching_pattern_wins_over_the_built_in_rules():
    patterns = [TypePattern("legacy", []), TypePattern(r"_h4\b", ["f16"], 4), TypePattern("_h", ["bf16"])]
    read = name_reader(patterns, built_in=True)
    assert read("legacy_f32_h4") == UNTYPED
    assert read("add_f32_h4") == TypeTag.of(["f16"], 4)
    assert read("add_f32") == TypeTag.of(["f32"])
    assert name_reader(patterns, built_in=False)("add_f32") == name_reader([], False)("add_f32") == UNTYPED


def test_a_suites_bad_rule_is_refused():
    with pytest.raises(BadInput, match="missing \\]"):
        name_reader([TypePattern("[", [])], built_in=True)
    with pytest.raises(msgspec.ValidationError, match="width"):
        msgspec.convert({"pattern": "a", "dtypes": ["f16"], "width": 70_000}, TypePattern)
