package io.walfeed.replay.postgres;

import static org.junit.Assert.assertEquals;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertTrue;

import java.util.List;
import java.util.Random;
import org.junit.Test;

public class PgEncodingTest {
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
      PgEncoding encoding = PgEncoding.of(sample.split(" ")[0]);
      assertTrue(sample, encoding.canStore(sample));
      assertFalse(sample, encoding.canStore("😀"));
    }
    assertTrue(PgEncoding.of("SQL_ASCII").canStore("😀"));
    assertFalse(PgEncoding.of("UTF8").canStore("\0"));
  }

  @Test
  public void anEscapedNameCanBeHeldAndReadBack() {
    PgEncoding latin = PgEncoding.of("LATIN1");
    List<String> pieces = List.of("a", "é", "€", "😀", "\0", "\\", "'", "U&'", "+0020AC", "$1");
    Random random = new Random(1);
    for (int i = 0; i < 2000; i++) {
      StringBuilder name = new StringBuilder();
      random.ints(random.nextInt(5), 0, pieces.size()).forEach(k -> name.append(pieces.get(k)));
      String escaped = latin.escape(name.toString());
      assertTrue(escaped, latin.canStore(escaped));
      assertEquals(name.toString(), PgEncoding.unescape(escaped));
    }
    assertEquals("root.é", latin.escape("root.é"));
  }
}
