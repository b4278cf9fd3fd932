package io.walfeed.replay;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import java.util.List;
import java.util.Random;
import org.junit.Test;

public class EncodingTest {
  @Test
  public void eachEncodingHoldsItsOwnCharacters() {
    List<String> samples =
        List.of(
            "LATIN1 é",
            "LATIN2 ř",
            "LATIN5 ğ",
            "LATIN7 ų",
            "LATIN9 €",
            "WIN1252 €",
            "WIN1251 ж",
            "WIN866 ж",
            "KOI8R ж",
            "ISO_8859_7 λ",
            "EUC_JP 温",
            "EUC_CN 温",
            "EUC_KR 한");
    for (String sample : samples) {
      Encoding encoding = Encoding.of(sample.split(" ")[0]);
      assertTrue(sample, encoding.holds(sample));
      assertFalse(sample, encoding.holds("😀"));
    }
    assertTrue(Encoding.of("SQL_ASCII").holds("😀"));
    assertFalse(Encoding.of("UTF8").holds("\0"));
  }

  @Test
  public void anEscapedNameCanBeHeldAndReadBack() {
    Encoding latin = Encoding.of("LATIN1");
    List<String> pieces = List.of("a", "é", "€", "😀", "\0", "\\", "'", "U&'", "+0020AC", "$1");
    Random random = new Random(1);
    for (int i = 0; i < 2000; i++) {
      StringBuilder name = new StringBuilder();
      random.ints(random.nextInt(5), 0, pieces.size()).forEach(k -> name.append(pieces.get(k)));
      String escaped = latin.escape(name.toString());
      assertTrue(escaped, latin.holds(escaped));
      assertEquals(name.toString(), Encoding.unescape(escaped));
    }
    assertEquals("root.é", latin.escape("root.é"));
  }
}
