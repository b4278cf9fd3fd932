package io.walfeed.host.weave;

import static net.bytebuddy.matcher.ElementMatchers.named;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import net.bytebuddy.description.ByteCodeElement;
import net.bytebuddy.description.type.TypeDescription;
import net.bytebuddy.jar.asm.ClassReader;
import net.bytebuddy.jar.asm.ClassVisitor;
import net.bytebuddy.jar.asm.Handle;
import net.bytebuddy.jar.asm.Label;
import net.bytebuddy.jar.asm.MethodVisitor;
import net.bytebuddy.jar.asm.Opcodes;
import net.bytebuddy.jar.asm.Type;
import org.jspecify.annotations.Nullable;

/**
 * Checks that the host has every class, method and field that the agent's code names. The JVM links
 * each at its first use, which may be a delete weeks after the start, inside advice that suppresses
 * the error.
 */
public final class LinkCheck {
  private final HostClasses classes;
  private final Set<String> unused;
  private final Set<String> seen = new HashSet<>();
  private final Deque<String> unread = new ArrayDeque<>();

  private LinkCheck(HostClasses classes, Set<String> unused) {
    this.classes = classes;
    this.unused = unused;
  }

  /**
   * Reads the agent's classes that can be reached from the root. Throws {@link
   * UnsupportedHostException}.
   *
   * @param unused the agent's classes that never run on this host, and their nested classes
   */
  public static void run(HostClasses classes, String root, Set<String> unused) {
    LinkCheck check = new LinkCheck(classes, unused);
    check.requireClass(root);
    while (!check.unread.isEmpty()) {
      check.read(check.unread.remove());
    }
  }

  /** Whether the class is in the agent's jar. Shading rewrites these prefixes. */
  public static boolean isBundled(String type) {
    return Stream.of(
            "io.walfeed.",
            "net.bytebuddy.",
            "com.google.re2j.",
            "com.google.gson.",
            "com.google.common.")
        .anyMatch(type::startsWith);
  }

  private static boolean isAgentCode(String type) {
    return type.startsWith("io.walfeed.") && !type.startsWith("io.walfeed.shaded.");
  }

  private static boolean isOfHost(String type) {
    return !isBundled(type) && !type.startsWith("java.") && !type.startsWith("[");
  }

  private void read(String type) {
    try {
      new ClassReader(classes.locator.locate(type).resolve())
          .accept(new ClassChecker(), ClassReader.SKIP_DEBUG | ClassReader.SKIP_FRAMES);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void requireClass(String type) {
    int nested = type.indexOf('$');
    if (!seen.add(type) || unused.contains(nested < 0 ? type : type.substring(0, nested))) {
      return;
    }
    if (isAgentCode(type)) {
      unread.add(type);
    } else if (isOfHost(type) && !classes.describe(type).isPublic()) {
      throw new UnsupportedHostException("the host's class " + type + " is not public");
    }
  }

  private void requireType(Type type) {
    Type element = type.getSort() == Type.ARRAY ? type.getElementType() : type;
    if (element.getSort() == Type.OBJECT) {
      requireClass(element.getClassName());
    }
  }

  private void requireField(String owner, String name, String descriptor, boolean isStatic) {
    String type = owner.replace('/', '.');
    requireClass(type);
    if (isOfHost(type)
        && !declares(
            classes.describe(type),
            one ->
                one.getDeclaredFields().filter(named(name)).stream()
                    .anyMatch(field -> fits(field, descriptor, isStatic)))) {
      throw new UnsupportedHostException("the host has no field " + type + "." + name);
    }
  }

  private void requireMethod(
      String owner, String name, String descriptor, boolean isStatic, boolean onInterface) {
    String type = owner.replace('/', '.');
    requireClass(type);
    if (!isOfHost(type)) {
      return;
    }
    TypeDescription described = classes.describe(type);
    Predicate<TypeDescription> hasIt =
        one ->
            one.getDeclaredMethods().stream()
                .anyMatch(
                    method ->
                        method.getInternalName().equals(name)
                            && fits(method, descriptor, isStatic));
    boolean links =
        name.equals("<init>")
            ? hasIt.test(described)
            : declares(described, hasIt)
                || hasIt.test(TypeDescription.ForLoadedType.of(Object.class));
    if (!links || described.isInterface() != onInterface) {
      throw new UnsupportedHostException(
          "the host has no method " + type + "." + name + descriptor);
    }
  }

  private static boolean fits(ByteCodeElement member, String descriptor, boolean isStatic) {
    return (member.getModifiers() & Opcodes.ACC_PUBLIC) != 0
        && member.isStatic() == isStatic
        && member.getDescriptor().equals(descriptor);
  }

  /** Whether the type or any of its supertypes passes. */
  private static boolean declares(TypeDescription type, Predicate<TypeDescription> test) {
    TypeDescription.Generic parent = type.getSuperClass();
    return test.test(type)
        || (parent != null && declares(parent.asErasure(), test))
        || type.getInterfaces().asErasures().stream().anyMatch(one -> declares(one, test));
  }

  private void requireConstant(Object constant) {
    if (constant instanceof Type type) {
      requireType(type);
    } else if (constant instanceof Handle handle) {
      int tag = handle.getTag();
      if (tag <= Opcodes.H_PUTSTATIC) {
        boolean isStatic = tag == Opcodes.H_GETSTATIC || tag == Opcodes.H_PUTSTATIC;
        requireField(handle.getOwner(), handle.getName(), handle.getDesc(), isStatic);
      } else {
        requireMethod(
            handle.getOwner(),
            handle.getName(),
            handle.getDesc(),
            tag == Opcodes.H_INVOKESTATIC,
            handle.isInterface());
      }
    }
  }

  private final class ClassChecker extends ClassVisitor {
    ClassChecker() {
      super(Opcodes.ASM9);
    }

    @Override
    public void visit(
        int version,
        int access,
        String name,
        @Nullable String signature,
        String parent,
        String[] interfaces) {
      Stream.concat(Stream.of(parent), Stream.of(interfaces))
          .forEach(type -> requireType(Type.getObjectType(type)));
    }

    @Override
    public MethodVisitor visitMethod(
        int access,
        String name,
        String descriptor,
        @Nullable String signature,
        String @Nullable [] exceptions) {
      return new InstructionChecker();
    }
  }

  private final class InstructionChecker extends MethodVisitor {
    InstructionChecker() {
      super(Opcodes.ASM9);
    }

    @Override
    public void visitTypeInsn(int opcode, String type) {
      requireType(Type.getObjectType(type));
    }

    @Override
    public void visitTryCatchBlock(Label start, Label end, Label handler, @Nullable String type) {
      if (type != null) {
        requireType(Type.getObjectType(type));
      }
    }

    @Override
    public void visitFieldInsn(int opcode, String owner, String name, String descriptor) {
      requireField(
          owner, name, descriptor, opcode == Opcodes.GETSTATIC || opcode == Opcodes.PUTSTATIC);
    }

    @Override
    public void visitMethodInsn(
        int opcode, String owner, String name, String descriptor, boolean onInterface) {
      requireMethod(owner, name, descriptor, opcode == Opcodes.INVOKESTATIC, onInterface);
    }

    @Override
    public void visitLdcInsn(Object constant) {
      requireConstant(constant);
    }

    @Override
    public void visitInvokeDynamicInsn(
        String name, String descriptor, Handle bootstrap, Object... arguments) {
      Stream.of(arguments).forEach(LinkCheck.this::requireConstant);
    }
  }
}
