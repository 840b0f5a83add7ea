package io.rdmashuffle.simulation;

import io.rdmashuffle.host.PinAllowance;
import io.rdmashuffle.serve.ServeHost;
import io.rdmashuffle.serve.ServeOptions;
import io.rdmashuffle.service.HostService;
import io.rdmashuffle.service.ServiceLimits;
import io.rdmashuffle.transport.Endpoint;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** A host's service, and the owners that tell it of their outputs. */
final class Service {
  private static final int WINDOWS = 8;

  final List<Owner> owners = new ArrayList<>();
  List<Device> devices;

  /** Null while it is stopped. */
  HostService running;

  /** Cleared once it has been told of an output that it may pin. */
  boolean mustPinNothing = true;

  private final World world;
  private final int host;
  private final long pinnedBytes;
  private Endpoint endpoint;

  Service(World world, int host, long pinnedBytes) {
    this.world = world;
    this.host = host;
    this.pinnedBytes = pinnedBytes;
    start();
  }

  void start() {
    devices = Device.allOf(world, host);
    devices.forEach(device -> device.audit = this::audit);
    endpoint = world.endpointOn(devices);
    ServeOptions options = world.limits.serve(pinnedBytes, WINDOWS, PinAllowance.UNLIMITED);
    try {
      running =
          new HostService(
              new ServeHost(endpoint, this::onDisk, options),
              this::onDisk,
              new ServiceLimits(16, 64, 1 << 20, 64 << 10, world.limits.cachedFiles));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    owners.forEach(Owner::joinService);
  }

  private void onDisk(Runnable job) {
    HostService itsOwn = running;
    if (world.happens(world.faults.refused)) {
      throw new OutOfMemoryError("the simulated thread cannot be started");
    }
    world.onDisk(
        () -> {
          if (running == itsOwn) {
            job.run();
          }
        });
  }

  /** Like a kill: nothing of it runs on, and the records of ended owners still name it. */
  void stop() {
    if (running != null) {
      HostService stopped = running;
      running = null;
      stopped.close();
      endpoint.close();
      owners.forEach(Owner::loseService);
    }
  }

  long pinnedBytes() {
    return devices.stream().mapToLong(device -> device.pinnedBytes).sum();
  }

  long counter(String name) {
    return running.count(World.counterNamed(name));
  }

  private void audit() {
    world.require(pinnedBytes() <= pinnedBytes, "the service's pin budget is exceeded");
    world.require(
        !mustPinNothing || pinnedBytes() == 0, "the service pinned a confined owner's pages");
    world.require(
        devices.get(0).pagedBytes <= world.limits.pagedBytes, "the service maps too much");
  }

  /** Sweeps, and lets that take effect. */
  void sweep() {
    running.sweep();
    world.clock.advance(Duration.ofSeconds(1));
  }

  /** Call when all owners have ended and their files are gone. */
  void requireEmpty() {
    if (running != null) {
      running.sweep();
      world.clock.drain();
      world.require(running.applications() == 0, "an application leaked");
      for (Device device : devices) {
        world.require(device.mappings.isEmpty(), "a region of the service leaked");
        world.require(device.domains == 1, "a protection domain leaked");
        world.require(device.queuePairs.isEmpty(), "a connection to the service leaked");
      }
    }
  }
}
