package io.walfeed.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.Rule;
import org.junit.Test;
import org.junit.rules.TemporaryFolder;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParseResult;

public class OptionsFileTest {
  @Rule public final TemporaryFolder folder = new TemporaryFolder();

  private int files;

  private Path file(byte[] content) throws IOException {
    return Files.write(folder.getRoot().toPath().resolve(++files + ".conf"), content);
  }

  private Path file(String content) throws IOException {
    return file(content.getBytes(UTF_8));
  }

  private static ConfiguredArguments configure(String command, Path... files) {
    List<String> given = new ArrayList<>(List.of(command.split(" ")));
    Stream.of(files).forEach(file -> given.add("--config=" + file));
    return new ConfiguredArguments(WalfeedCommand.definition(), given.toArray(String[]::new));
  }

  private static List<String> added(String command, Path... files) {
    List<String> all = configure(command, files).arguments;
    return all.subList(command.split(" ").length + files.length, all.size());
  }

  private String refusal(String command, String content) throws IOException {
    ByteArrayOutputStream err = new ByteArrayOutputStream();
    String[] arguments = (command + " --config " + file(content)).split(" ");
    assertEquals(ExitCode.USAGE, WalfeedCommand.run(Map.of(), err, err, arguments));
    return err.toString(UTF_8);
  }

  @Test
  public void aFileMeansTheSameHoweverItWasSaved() throws IOException {
    String plain = "topic = a b\nname = n#1\nlatest = true\n";
    List<byte[]> forms =
        List.of(
            plain.getBytes(UTF_8),
            ("\uFEFF" + plain.replace("\n", "\r\n")).getBytes(UTF_8),
            plain.replace("\n", "\r").strip().getBytes(UTF_8),
            ("\uFEFF" + plain).getBytes(StandardCharsets.UTF_16LE),
            "# why\n\n\t topic=\"a b\" # note\n; so\nNAME\u00a0=\u00a0'n#1'\u00a0\nlatest # on\n"
                .getBytes(UTF_8),
            "[ Replay ]\n--topic a b  # note\nname: n#1\nlatest = Yes\nrejects = off\n"
                .getBytes(UTF_8));
    for (byte[] form : forms) {
      assertEquals(List.of("--topic=a b", "--name=n#1", "--latest"), added("replay", file(form)));
    }
  }

  @Test
  public void theCommandLineWinsThenALaterFileThenTheNarrowerSection() throws IOException {
    Path first =
        file(
            "user = a\ntopic = t\nname = n\n[replay]\nuser = b\nmap = root.a\nmap = root.b\nstandby = no\n[group]\nuser = c");
    assertEquals(
        List.of("--user=b", "--name=m", "--map=root.a", "--map=root.b", "--no-standby"),
        added("replay --topic own", first, file("name = m")));
    assertEquals(List.of("--user=c", "--topic=t"), added("group delete", first));
    assertEquals(List.of("--user=a"), added("doctor", first));
  }

  @Test
  public void passwordsReachTheEnvironmentAndNeverTheArguments() throws IOException {
    Path secret = file("\uFEFF pass#word \r\n");
    Path options = file("password = 'a #b'\ntarget_password_file = " + secret.getFileName());
    assertEquals(List.of("--target-password-file=" + secret), added("verify", options));
    assertEquals(Map.of("WALFEED_PASSWORD", "a #b"), configure("verify", options).environment);

    CommandLine line = WalfeedCommand.definition();
    CommandSpec verify =
        line.parseArgs("verify", "--topic=t", "--target=x", "--target-password-file=" + secret)
            .subcommand()
            .commandSpec();
    Map<String, String> environment = new HashMap<>(Map.of("PGPASSWORD", "old"));
    Passwords.readFiles(verify, environment);
    assertEquals(Map.of("PGPASSWORD", " pass#word "), environment);
  }

  @Test
  public void everySecretOfTheSourceCanComeFromAFile() throws IOException {
    Path options = file("password = a\ntrust-store-password = b");
    assertEquals(SourceOptions.SECRET_VARIABLES, configure("tail", options).environment.keySet());
  }

  @Test
  public void aWrongLineIsRefusedByItsNumberWithoutItsSecret() throws IOException {
    String good = "topic = t\ntarget = postgresql://u@127.0.0.1:1/d\n";
    Map<String, String> causes = new LinkedHashMap<>();
    causes.put("tpoic = t", "no command has an option --tpoic");
    causes.put("secret", "no command has an option of this name");
    causes.put("= secret", "expected NAME = VALUE");
    causes.put("[replya]", "no command [replya]");
    causes.put("topic = u", "line 1 has set topic already");
    causes.put("name =", "needs a value");
    causes.put("latest = maybe", "true or false");
    causes.put("password = \"secret", "closing quote");
    causes.put("password = secret #1", "in quotes");
    causes.put("name = “n”", "typographic");
    causes.put("--name n \\", "backslash");
    causes.put("workers = many", "'many' is not an int");
    causes.put("workers = 0", "workers must be");
    causes.put("partition = 1w", "takes a length");
    causes.put("partition = 5m", "whole hours");
    causes.put("map = root.a.{b as c", "cannot have the level");
    causes.put("password-file = absent", "does not exist");
    for (Map.Entry<String, String> cause : causes.entrySet()) {
      String error = refusal("replay", good + cause.getKey());
      assertTrue(error, error.contains(".conf line 3: ") && error.contains(cause.getValue()));
      assertFalse(error, error.contains("secret"));
    }
    assertTrue(
        refusal("status", "[verify]\nlatest = true")
            .contains("line 2: verify has no option --latest"));
    Path latin1 = file("topic = t\nname = Kühler".getBytes(StandardCharsets.ISO_8859_1));
    String error =
        assertThrows(IllegalArgumentException.class, () -> added("replay", latin1)).getMessage();
    assertTrue(error, error.endsWith("line 2: save the file as UTF-8"));
  }

  @Test
  public void theSampleInTheArchiveIsAWholeReplay() {
    List<String> arguments =
        configure("replay", Path.of("src/dist/config/replay-sample.conf")).arguments;
    ParseResult parsed = WalfeedCommand.definition().parseArgs(arguments.toArray(String[]::new));
    assertEquals("plant", parsed.subcommand().matchedOptionValue("--topic", ""));
  }
}
