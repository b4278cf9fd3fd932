package io.walfeed.host;

import io.walfeed.host.weave.HostClasses;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import net.bytebuddy.dynamic.ClassFileLocator;
import net.bytebuddy.jar.asm.ClassReader;
import net.bytebuddy.jar.asm.ClassVisitor;
import net.bytebuddy.jar.asm.ClassWriter;
import net.bytebuddy.jar.asm.FieldVisitor;
import net.bytebuddy.jar.asm.MethodVisitor;
import net.bytebuddy.jar.asm.Opcodes;
import net.bytebuddy.jar.asm.Type;
import net.bytebuddy.jar.asm.commons.ClassRemapper;
import net.bytebuddy.jar.asm.commons.SimpleRemapper;

/**
 * The class files of the build's IoTDB, changed to have the shape of another release. Names are
 * given without {@code org.apache.iotdb.}, and with dots.
 */
final class StandInHost implements ClassFileLocator {
  private static final String IOTDB = "org.apache.iotdb.";
  private static final ClassFileLocator BUILD =
      ForClassLoader.of(StandInHost.class.getClassLoader());

  private final Map<String, byte[]> changed = new HashMap<>();
  private final List<String> absent = new ArrayList<>();

  private static String full(String type) {
    return type.startsWith("org.") || type.startsWith("net.") ? type : IOTDB + type;
  }

  /** Every class whose name starts so. */
  StandInHost without(String... prefixes) {
    for (String prefix : prefixes) {
      absent.add(full(prefix));
    }
    return this;
  }

  /** The field, or every method, of that name. */
  StandInHost withoutMember(String type, String member) {
    return change(
        type,
        next ->
            new ClassVisitor(Opcodes.ASM9, next) {
              @Override
              public FieldVisitor visitField(
                  int access, String name, String descriptor, String signature, Object value) {
                return name.equals(member)
                    ? null
                    : super.visitField(access, name, descriptor, signature, value);
              }

              @Override
              public MethodVisitor visitMethod(
                  int access, String name, String descriptor, String signature, String[] thrown) {
                return name.equals(member)
                    ? null
                    : super.visitMethod(access, name, descriptor, signature, thrown);
              }
            });
  }

  /** A constant, if the type is an enum. */
  StandInHost withField(String type, String name) {
    return change(
        type,
        next -> {
          int access = Opcodes.ACC_PUBLIC | Opcodes.ACC_STATIC | Opcodes.ACC_ENUM;
          return atEnd(
              next, () -> next.visitField(access, name, descriptorOf(type), null, null).visitEnd());
        });
  }

  /**
   * In place of any of that name. It returns zero, false or null.
   *
   * @param declaration such as {@code static boolean isOn(java.lang.String,int)}
   */
  StandInHost withMethod(String type, String declaration) {
    List<String> words = new ArrayList<>(List.of(declaration.split("[ (),]+")));
    int access = Opcodes.ACC_PUBLIC | (words.remove("static") ? Opcodes.ACC_STATIC : 0);
    String name = words.get(1);
    Type result = Type.getType(descriptorOf(words.get(0)));
    Type[] parameters =
        words.stream().skip(2).map(one -> Type.getType(descriptorOf(one))).toArray(Type[]::new);
    withoutMember(type, name);
    return change(
        type,
        next ->
            atEnd(
                next,
                () ->
                    returnZero(
                        next.visitMethod(
                            access, name, Type.getMethodDescriptor(result, parameters), null, null),
                        result)));
  }

  StandInHost moved(String from, String to) {
    SimpleRemapper names =
        new SimpleRemapper(full(from).replace('.', '/'), full(to).replace('.', '/'));
    change(from, next -> new ClassRemapper(next, names));
    changed.put(full(to), changed.remove(full(from)));
    return without(from);
  }

  private static String descriptorOf(String type) {
    return switch (type) {
      case "void" -> "V";
      case "boolean" -> "Z";
      case "int" -> "I";
      case "long" -> "J";
      default -> "L" + (type.startsWith("java.") ? type : full(type)).replace('.', '/') + ";";
    };
  }

  private static void returnZero(MethodVisitor method, Type result) {
    method.visitCode();
    switch (result.getSort()) {
      case Type.VOID -> {}
      case Type.LONG -> method.visitInsn(Opcodes.LCONST_0);
      case Type.OBJECT -> method.visitInsn(Opcodes.ACONST_NULL);
      default -> method.visitInsn(Opcodes.ICONST_0);
    }
    method.visitInsn(result.getOpcode(Opcodes.IRETURN));
    method.visitMaxs(0, 0);
    method.visitEnd();
  }

  private static ClassVisitor atEnd(ClassVisitor next, Runnable addition) {
    return new ClassVisitor(Opcodes.ASM9, next) {
      @Override
      public void visitEnd() {
        addition.run();
        super.visitEnd();
      }
    };
  }

  private StandInHost change(String type, UnaryOperator<ClassVisitor> edit) {
    ClassWriter writer = new ClassWriter(ClassWriter.COMPUTE_MAXS);
    new ClassReader(locate(full(type)).resolve()).accept(edit.apply(writer), 0);
    changed.put(full(type), writer.toByteArray());
    return this;
  }

  HostClasses classes() {
    return new HostClasses(this);
  }

  @Override
  public Resolution locate(String name) {
    if (absent.stream().anyMatch(name::startsWith)) {
      return new Resolution.Illegal(name);
    }
    try {
      return changed.containsKey(name)
          ? new Resolution.Explicit(changed.get(name))
          : BUILD.locate(name);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {}
}
