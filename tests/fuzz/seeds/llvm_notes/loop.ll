; *** IR Dump After PGOInstrumentationGen on [module] ***
; ModuleID = 's.cc'
source_filename = "s.cc"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

%struct.Shape = type { ptr }

$__llvm_profile_raw_version = comdat any

@.str = private unnamed_addr constant [8 x i8] c"bad sum\00", align 1
@_ZTV5Shape = available_externally unnamed_addr constant { [3 x ptr] } { [3 x ptr] [ptr null, ptr @_ZTI5Shape, ptr @_ZN5Shape4areaEi] }, align 8
@_ZTI5Shape = external constant ptr
@__llvm_profile_raw_version = hidden constant i64 72057594037927946, comdat
@__profn__Z5totalP5ShapeiPcS1_ = private constant [21 x i8] c"_Z5totalP5ShapeiPcS1_"

define dso_local noundef i32 @_Z5totalP5ShapeiPcS1_(ptr noundef %0, i32 noundef %1, ptr noundef %2, ptr noundef %3) local_unnamed_addr #0 personality ptr @__gxx_personality_v0 !dbg !9 {
  call void @llvm.instrprof.increment(ptr @__profn__Z5totalP5ShapeiPcS1_, i64 867284094649857832, i32 8, i32 3)
  %5 = alloca %struct.Shape, align 8
  call void @llvm.lifetime.start.p0(i64 8, ptr nonnull %5) #6, !dbg !12
  store ptr getelementptr inbounds inrange(-16, 8) (i8, ptr @_ZTV5Shape, i64 16), ptr %5, align 8, !dbg !13
  br label %6, !dbg !16

6:
  %7 = phi i32 [ 0, %4 ], [ %39, %38 ], !dbg !17
  %8 = phi i32 [ 0, %4 ], [ %34, %38 ], !dbg !18
  %9 = icmp slt i32 %7, %1, !dbg !19
  br i1 %9, label %11, label %10, !dbg !20

10:
  call void @_ZN5ShapeD1Ev(ptr noundef nonnull align 8 dereferenceable(8) %5) #6, !dbg !21
  call void @llvm.lifetime.end.p0(i64 8, ptr nonnull %5) #6, !dbg !21
  ret i32 %8, !dbg !21

11:
  %12 = and i32 %7, 7, !dbg !22
  switch i32 %12, label %24 [
    i32 1, label %13
    i32 5, label %22
  ], !dbg !23

13:
  %14 = load ptr, ptr %0, align 8, !dbg !24
  %15 = load ptr, ptr %14, align 8, !dbg !24
  %16 = ptrtoint ptr %15 to i64, !dbg !24
  call void @llvm.instrprof.value.profile(ptr @__profn__Z5totalP5ShapeiPcS1_, i64 867284094649857832, i64 %16, i32 0, i32 0), !dbg !24
  %17 = invoke noundef i32 %15(ptr noundef nonnull align 8 dereferenceable(8) %0, i32 noundef %7)
          to label %18 unwind label %20, !dbg !24

18:
  call void @llvm.instrprof.increment(ptr @__profn__Z5totalP5ShapeiPcS1_, i64 867284094649857832, i32 8, i32 2), !dbg !25
  %19 = add nsw i32 %8, %17, !dbg !25
  br label %33, !dbg !26

20:
  %21 = landingpad { ptr, i32 }
          cleanup, !dbg !21
  call void @llvm.instrprof.increment(ptr @__profn__Z5totalP5ShapeiPcS1_, i64 867284094649857832, i32 8, i32 4), !dbg !21
  call void @_ZN5ShapeD1Ev(ptr noundef nonnull align 8 dereferenceable(8) %5) #6, !dbg !21
  call void @llvm.lifetime.end.p0(i64 8, ptr nonnull %5) #6, !dbg !21
  resume { ptr, i32 } %21, !dbg !21

22:
  call void @llvm.instrprof.increment(ptr @__profn__Z5totalP5ShapeiPcS1_, i64 867284094649857832, i32 8, i32 0), !dbg !27
  %23 = zext nneg i32 %7 to i64, !dbg !27
  call void @llvm.instrprof.value.profile(ptr @__profn__Z5totalP5ShapeiPcS1_, i64 867284094649857832, i64 %23, i32 1, i32 0), !dbg !28
  call void @llvm.memcpy.p0.p0.i64(ptr align 1 %2, ptr align 1 %3, i64 %23, i1 false), !dbg !28
  br label %33, !dbg !29

24:
  call void @llvm.instrprof.increment(ptr @__profn__Z5totalP5ShapeiPcS1_, i64 867284094649857832, i32 8, i32 1), !dbg !30
  %25 = load i8, ptr %3, align 1, !dbg !30
  %26 = sext i8 %25 to i32, !dbg !30
  %27 = icmp sgt i8 %25, 3, !dbg !31
  %28 = mul nuw nsw i32 %26, %26, !dbg !34
  %29 = sub nsw i32 0, %26, !dbg !34
  %30 = zext i1 %27 to i64, !dbg !34
  call void @llvm.instrprof.increment.step(ptr @__profn__Z5totalP5ShapeiPcS1_, i64 867284094649857832, i32 8, i32 7, i64 %30), !dbg !34
  %31 = select i1 %27, i32 %28, i32 %29, !dbg !34
  %32 = add nsw i32 %8, %31, !dbg !35
  br label %33, !dbg !36

33:
  %34 = phi i32 [ %32, %24 ], [ %8, %22 ], [ %19, %18 ], !dbg !18
  %35 = icmp eq i32 %34, 77, !dbg !37
  br i1 %35, label %36, label %38, !dbg !38

36:
  call void @llvm.instrprof.increment(ptr @__profn__Z5totalP5ShapeiPcS1_, i64 867284094649857832, i32 8, i32 5), !dbg !39
  invoke void @fail(ptr noundef nonnull @.str) #7
          to label %37 unwind label %20, !dbg !39

37:
  call void @llvm.instrprof.increment(ptr @__profn__Z5totalP5ShapeiPcS1_, i64 867284094649857832, i32 8, i32 6), !dbg !39
  unreachable, !dbg !39

38:
  %39 = add nuw nsw i32 %7, 1, !dbg !40
  br label %6, !dbg !20, !llvm.loop !41
}












!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7}
!llvm.ident = !{!8}

!0 = distinct !DICompileUnit(language: DW_LANG_C_plus_plus_14, file: !1, producer: "Debian clang version 19.1.7 (3~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: LineTablesOnly, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "s.cc", directory: "/src", checksumkind: CSK_MD5, checksum: "b62a688c32278e9d447693ac63392338")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{!"Debian clang version 19.1.7 (3~deb12u1)"}
!9 = distinct !DISubprogram(name: "total", scope: !1, file: !1, line: 4, type: !10, scopeLine: 4, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!10 = !DISubroutineType(types: !11)
!11 = !{}
!12 = !DILocation(line: 5, column: 2, scope: !9)
!13 = !DILocation(line: 1, column: 8, scope: !14, inlinedAt: !15)
!14 = distinct !DISubprogram(name: "Shape", scope: !1, file: !1, line: 1, type: !10, scopeLine: 1, flags: DIFlagArtificial | DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!15 = distinct !DILocation(line: 5, column: 8, scope: !9)
!16 = !DILocation(line: 7, column: 7, scope: !9)
!17 = !DILocation(line: 7, scope: !9)
!18 = !DILocation(line: 0, scope: !9)
!19 = !DILocation(line: 7, column: 20, scope: !9)
!20 = !DILocation(line: 7, column: 2, scope: !9)
!21 = !DILocation(line: 16, column: 1, scope: !9)
!22 = !DILocation(line: 8, column: 13, scope: !9)
!23 = !DILocation(line: 8, column: 3, scope: !9)
!24 = !DILocation(line: 9, column: 25, scope: !9)
!25 = !DILocation(line: 9, column: 15, scope: !9)
!26 = !DILocation(line: 9, column: 34, scope: !9)
!27 = !DILocation(line: 10, column: 38, scope: !9)
!28 = !DILocation(line: 10, column: 11, scope: !9)
!29 = !DILocation(line: 10, column: 42, scope: !9)
!30 = !DILocation(line: 11, column: 24, scope: !9)
!31 = !DILocation(line: 2, column: 42, scope: !32, inlinedAt: !33)
!32 = distinct !DISubprogram(name: "clip", scope: !1, file: !1, line: 2, type: !10, scopeLine: 2, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagLocalToUnit | DISPFlagDefinition | DISPFlagOptimized, unit: !0)
!33 = distinct !DILocation(line: 11, column: 19, scope: !9)
!34 = !DILocation(line: 2, column: 40, scope: !32, inlinedAt: !33)
!35 = !DILocation(line: 11, column: 16, scope: !9)
!36 = !DILocation(line: 12, column: 3, scope: !9)
!37 = !DILocation(line: 13, column: 11, scope: !9)
!38 = !DILocation(line: 13, column: 7, scope: !9)
!39 = !DILocation(line: 13, column: 18, scope: !9)
!40 = !DILocation(line: 7, column: 26, scope: !9)
!41 = distinct !{!41, !20, !42, !43}
!42 = !DILocation(line: 14, column: 2, scope: !9)
!43 = !{!"llvm.loop.mustprogress"}
!44 = !DISubprogram(name: "fail", scope: !1, file: !1, line: 3, type: !10, flags: DIFlagPrototyped, spFlags: DISPFlagOptimized)
