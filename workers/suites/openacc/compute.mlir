// Compute constructs and loops keep their clauses through printing and parsing, in both forms.
//
// RUN: mlir-opt "%s" | mlir-opt | FileCheck "%s"
// RUN: mlir-opt "%s" -mlir-print-op-generic > %t.generic
// RUN: FileCheck "%s" --check-prefix=GENERIC < %t.generic
// RUN: mlir-opt %t.generic | FileCheck "%s"

// CHECK-LABEL: func.func @launch_sizes
// CHECK-SAME: (%[[GANGS:.+]]: i32, %[[WORKERS:.+]]: i64, %[[LANES:.+]]: index)
// CHECK-NEXT: acc.parallel num_gangs({%[[GANGS]] : i32}) num_workers(%[[WORKERS]] : i64)
// CHECK-SAME: vector_length(%[[LANES]] : index [#acc.device_type<nvidia>])
// GENERIC: "acc.parallel"(%{{.+}}, %{{.+}}, %{{.+}})
// GENERIC-SAME: vectorLengthDeviceType = [#acc.device_type<nvidia>]
func.func @launch_sizes(%gangs: i32, %workers: i64, %lanes: index) {
  acc.parallel num_gangs({%gangs : i32}) num_workers(%workers : i64)
      vector_length(%lanes : index [#acc.device_type<nvidia>]) {
    acc.yield
  }
  return
}

// CHECK-LABEL: func.func @queues_and_conditions
// CHECK-SAME: (%[[QUEUE:.+]]: i32, %[[OFFLOAD:.+]]: i1)
// CHECK-NEXT: acc.kernels async(%[[QUEUE]] : i32) if(%[[OFFLOAD]])
// CHECK: acc.serial wait({%[[QUEUE]] : i32})
// CHECK: defaultAttr = #acc<defaultvalue present>
// GENERIC: "acc.kernels"(%{{.+}}, %{{.+}})
// GENERIC: "acc.serial"(%{{.+}})
func.func @queues_and_conditions(%queue: i32, %offload: i1) {
  acc.kernels async(%queue : i32) if(%offload) {
    acc.terminator
  }
  acc.serial wait({%queue : i32}) {
    acc.yield
  } attributes {defaultAttr = #acc<defaultvalue present>}
  return
}

// CHECK-LABEL: func.func @gang_vector_loop
// CHECK-SAME: (%[[ROW:.+]]: memref<?xf32>, %[[FIRST:.+]]: index, %[[LAST:.+]]: index, %[[STEP:.+]]: index,
// CHECK: acc.loop gang vector control(%[[I:.+]] : index) = (%[[FIRST]] : index) to (%[[LAST]] : index)
// CHECK-SAME: step (%[[STEP]] : index)
// CHECK-NEXT: memref.store %{{.+}}, %[[ROW]][%[[I]]]
// CHECK: independent = [#acc.device_type<none>]
// GENERIC: "acc.loop"(%{{.+}}, %{{.+}}, %{{.+}})
// GENERIC-SAME: gang = [#acc.device_type<none>]
func.func @gang_vector_loop(%row: memref<?xf32>, %first: index, %last: index, %step: index, %fill: f32) {
  acc.parallel {
    acc.loop gang vector control(%i : index) = (%first : index) to (%last : index) step (%step : index) {
      memref.store %fill, %row[%i] : memref<?xf32>
      acc.yield
    } attributes {independent = [#acc.device_type<none>]}
    acc.yield
  }
  return
}
