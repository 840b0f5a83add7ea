package io.rdmashuffle.shuffle;

import io.rdmashuffle.local.OutputFiles;
import io.rdmashuffle.local.SparkLayout;
import io.rdmashuffle.protocol.EndpointRecord;
import io.rdmashuffle.protocol.EndpointRecords;
import io.rdmashuffle.protocol.Notice;
import io.rdmashuffle.service.link.ServiceConnection;
import io.rdmashuffle.transport.Token;
import io.rdmashuffle.util.Scheduler;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;

/** Does with a host service what an executor does. */
final class Client implements AutoCloseable {
  final OutputFiles files;
  final ServiceConnection connection;
  final EndpointRecord.Serving service;
  private final Scheduler timer = Scheduler.onOwnThread();

  Client(Path socket, String application, Path directory) throws IOException {
    Notice.Hello hello = new Notice.Hello(application, List.of(directory.toString()), 1, "");
    Files.createDirectories(directory.resolve("00"));
    files = new SparkLayout(hello);
    connection = new ServiceConnection(timer, Reducer.PATIENT);
    service = connection.greet(socket, hello);
  }

  /**
   * Takes a socket, a directory and a shuffle's id, and prints its record. It writes that shuffle,
   * unless its files are there already, and prints what the service says of them.
   */
  public static void main(String[] arguments) throws IOException {
    try (Client client =
        new Client(Path.of(arguments[0]), "the same name", Path.of(arguments[1]))) {
      Outputs outputs = Outputs.of(Integer.parseInt(arguments[2]));
      System.out.println("record " + client.recordInHex());
      if (!Files.exists(client.files.of(outputs.shuffleId(), 0).data())) {
        client.write(outputs);
      }
      client.tell(outputs);
      client.connection.finish();
      System.out.println("answer taken");
    } catch (ServiceConnection.RefusedException e) {
      System.out.println("answer " + e.getMessage());
    }
  }

  Client write(Outputs outputs) throws IOException {
    for (int map = 0; map < outputs.maps(); map++) {
      outputs.write(files, map);
    }
    return this;
  }

  void tell(Outputs outputs) throws IOException {
    connection.send(
        IntStream.range(0, outputs.maps())
            .mapToObj(
                map ->
                    new Notice.Output(outputs.shuffleId(), map, Notice.Hold.NO_ROOM, false, false))
            .toList());
  }

  /** An executor's record that names the service. Nothing else of it is ever used. */
  String recordInHex() {
    EndpointRecord.Serving own =
        new EndpointRecord.Serving(
            Owner.ID,
            0,
            Token.random(),
            service.addresses(),
            1,
            service.windowBytes(),
            0,
            service.directory(),
            service);
    return HexFormat.of().formatHex(EndpointRecords.encode(own));
  }

  /** A reducer for which the executor with this record has ended. */
  static Reducer reducerOf(String recordInHex) throws IOException {
    Reducer reducer = new Reducer(recordInHex, Reducer.PATIENT);
    reducer.ownerHasEnded = true;
    return reducer;
  }

  @Override
  public void close() {
    connection.close();
    timer.close();
  }
}
