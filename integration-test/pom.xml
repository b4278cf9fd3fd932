<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.walfeed</groupId>
    <artifactId>walfeed-parent</artifactId>
    <version>0.1.0</version>
    <relativePath>../pom.xml</relativePath>
  </parent>
  <artifactId>walfeed-integration-test</artifactId>
  <name>Walfeed sandbox, benchmarks and end-to-end tests</name>

  <dependencies>
    <dependency>
      <groupId>io.walfeed</groupId>
      <artifactId>walfeed-cli</artifactId>
      <version>${project.version}</version>
    </dependency>
    <!-- Only so that it is built first: the sandbox reads the class path that it writes. -->
    <dependency>
      <groupId>io.walfeed</groupId>
      <artifactId>walfeed-sandbox-host</artifactId>
      <version>${project.version}</version>
      <type>pom</type>
      <scope>provided</scope>
      <exclusions>
        <exclusion>
          <groupId>*</groupId>
          <artifactId>*</artifactId>
        </exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>${slf4j.version}</version>
      <scope>runtime</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-failsafe-plugin</artifactId>
        <configuration>
          <argLine>-Xmx2g -Dfile.encoding=UTF-8</argLine>
          <runOrder>alphabetical</runOrder>
          <trimStackTrace>false</trimStackTrace>
          <systemPropertyVariables>
            <org.slf4j.simpleLogger.defaultLogLevel>warn</org.slf4j.simpleLogger.defaultLogLevel>
            <org.slf4j.simpleLogger.showDateTime>true</org.slf4j.simpleLogger.showDateTime>
            <org.slf4j.simpleLogger.dateTimeFormat>HH:mm:ss.SSS</org.slf4j.simpleLogger.dateTimeFormat>
            <org.slf4j.simpleLogger.logFile>${project.build.directory}/clients.log</org.slf4j.simpleLogger.logFile>
          </systemPropertyVariables>
        </configuration>
        <executions>
          <execution>
            <goals>
              <goal>integration-test</goal>
              <goal>verify</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
    </plugins>
  </build>
</project>
